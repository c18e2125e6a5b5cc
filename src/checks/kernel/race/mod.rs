//! Finds data races inside one launch.
//!
//! Two accesses race when they come from different threads, share a byte, at least one writes,
//! they are not both atomic within a scope that holds both threads, and neither happens before
//! the other ([`order`] says what that means). A race that has an [`Excuse`] is only a note.
//!
//! Only the schedule that ran is judged. In a kernel that publishes through fences, a race can
//! also be missed when more than a few hundred accesses meet in one 128-byte line, or a thread
//! comes to depend on more than a hundred or so locks or flags.

mod block_clock;
mod cells;
mod conflict;
mod excused;
mod held;
mod history;
mod kinds;
mod knowledge;
mod needs;
mod order;
mod owners;
mod screened;
#[cfg(test)]
mod tests;
mod values;
mod wording;

pub(super) use conflict::{Conflict, Excuse};
pub(super) use excused::describe_excused;
pub(super) use history::History;
pub(super) use needs::KernelNeeds;
pub(super) use order::Clocks;
pub(super) use owners::Owners;
pub(super) use screened::{SMALL, Screen, ScreenedHistory};
pub(super) use wording::{describe, mode};
