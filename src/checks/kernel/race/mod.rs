//! Finds data races inside one launch.
//!
//! Two accesses race when they come from different threads, share a byte, at least one writes,
//! they are not both atomic within a scope that holds both threads, and neither happens before
//! the other ([`order`] says what that means). Two cases are let off because no schedule changes
//! their outcome: stores of the same value, and a thread reading back such a store of its own.
//!
//! Only the schedule that ran is judged. In a kernel that publishes through fences, a race can
//! also be missed when more than a few hundred accesses meet in one 128-byte line, or a thread
//! comes to depend on more than a hundred or so locks or flags.

mod history;
mod order;
#[cfg(test)]
mod tests;
mod wording;

pub(super) use history::{Conflict, History};
pub(super) use order::Clocks;
pub(super) use wording::describe;
