//! Forgets buffers that were freed long ago, so that a program which allocates in a loop does not fill memory.

use std::collections::VecDeque;

use super::Runtime;
use crate::evidence::{BufferId, CallObserver, Stack};

/// So many of the first buffers are never forgotten, since the account lists some of them. Nor are so many of the
/// last to be freed, since a stale pointer or a value may still lead to them.
const REMEMBERED: usize = 1024;

#[derive(Default)]
pub(super) struct Freed {
    /// Oldest first.
    waiting: VecDeque<BufferId>,
    /// The most buffers that have been live at once. As many more are remembered, so that a large tree is
    /// still known when all of it has been freed.
    most_live: usize,
}

impl<O: CallObserver> Runtime<O> {
    /// Enters a buffer as freed, and forgets an older one in its place.
    pub(super) fn enter_freed(&mut self, id: BufferId, stack: Stack) {
        let Self { freed: Freed { waiting, most_live }, buffers, .. } = self;
        *most_live = buffers.live().len().max(*most_live);
        self.marked.remove(&id);
        buffers.free(id, stack);
        waiting.extend((id.0 as usize >= REMEMBERED).then_some(id));
        if waiting.len() > REMEMBERED + *most_live
            && let Some(oldest) = waiting.pop_front()
        {
            let buffer = &buffers[oldest];
            if buffers.owns_its_address(buffer) && self.allocator.holds(buffer) {
                waiting.push_back(oldest);
            } else if self.observer.forget(buffer) {
                buffers.forget(oldest);
            }
        }
    }
}
