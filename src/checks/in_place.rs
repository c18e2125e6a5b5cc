//! Follows doubtful results in managed and pinned memory, which reach the host with no copy.
//!
//! Their bytes are reserved, so that the host's first access to them is told. A run with no such result reserves none.

use super::Checker;
use crate::evidence::{Buffers, HostAccess, Reservation};

impl Checker {
    pub(super) fn watched_results<'a>(&'a self, buffers: &'a Buffers) -> impl Iterator<Item = Reservation> + 'a {
        let garbage =
            self.garbage.holders().filter(|&id| buffers[id].memory.is_host_visible()).flat_map(|id| {
                self.garbage.watched(id).flat_map(|(_, bytes)| bytes.runs()).map(move |bytes| (id, bytes))
            });
        garbage.chain(self.values.watched()).filter(|&(id, _)| buffers[id].freed.is_none()).map(|(id, bytes)| {
            let base = buffers[id].base.0;
            Reservation { addresses: base + bytes.start..base + bytes.end, written: true, counts_overlap: true }
        })
    }

    /// The host reads such a result, or writes over it. Its further accesses to that run of bytes are not told.
    pub(super) fn touch_result(&mut self, access: &HostAccess, buffers: &Buffers) {
        let Some(buffer) = buffers.live_at(access.address).filter(|it| it.memory.is_host_visible()) else { return };
        let offset = access.address.0 - buffer.base.0;
        self.values.touch_in_place(buffer.id, offset, access);
        let runs = self.garbage.watched(buffer.id).flat_map(|(_, bytes)| bytes.runs());
        let Some(bytes) = { runs }.find(|run| run.contains(&offset)).map(Into::into) else { return };
        if access.write {
            self.garbage.overwrite(buffer.id, &bytes);
            self.contents.define(buffer.id, &bytes);
        } else {
            self.garbage.deliver(buffer, &bytes, (&access.stack, "the host reads the result here"), &mut self.log);
        }
    }
}
