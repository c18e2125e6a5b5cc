//! Lets go of what is known of a buffer that was freed long ago.

use super::Checker;
use crate::evidence::Buffer;

/// Of the buffers from one place in the program, the most that are kept because a finding may be about them.
const MOST_KEPT: usize = 1024;

impl Checker {
    /// See [`CallObserver::forget`](crate::evidence::CallObserver::forget).
    pub(super) fn forget_buffer(&mut self, buffer: &Buffer) -> bool {
        let id = buffer.id;
        if self.values.may_replay(id) {
            return false;
        }
        let is_in_question = self.explanation(id).is_some()
            || self.results.is_left_in(id)
            || self.shortfalls.may_report(buffer)
            || self.garbage.tainted(id).next().is_some();
        if is_in_question {
            let kept = self.kept.entry(buffer.allocated.clone()).or_default();
            if *kept < MOST_KEPT {
                *kept += 1;
                return false;
            }
        }
        self.contents.forget(id);
        self.garbage.forget(id);
        self.log.forget(id);
        self.precision.forget(id);
        self.results.forget(id);
        self.shortfalls.forget(id);
        self.streams.forget(id);
        self.unmade.remove(&id);
        self.values.forget(id);
        true
    }
}
