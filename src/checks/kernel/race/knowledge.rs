//! What a thread has learnt of other threads' releases.

use std::sync::Arc;

/// A place through which threads signal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Channel {
    /// A global address, as seen through fences of device scope.
    Device(u64),
    /// A global address, as seen by one block through fences of any scope.
    Block(u64, u64),
    Shared(u64, u64),
    Barrier(u64, u8),
}

impl Channel {
    /// The channel that stands for the same place at every scope.
    pub fn place(self) -> Self {
        if let Self::Block(_, address) = self { Self::Device(address) } else { self }
    }
}

/// Knowledge of more channels than this would make every release and acquire slow.
const MOST_CHANNELS: usize = 128;

/// The releases that happen before a thread's next step.
#[derive(Clone)]
pub enum Knowledge {
    /// How many releases of each channel are known, sorted by channel.
    Of(Arc<[(Channel, u32)]>),
    /// Too much to list. All that has been fenced counts as known, which can only hide a race.
    Everything,
}

impl Default for Knowledge {
    fn default() -> Self {
        Self::Of(Arc::default())
    }
}

impl Knowledge {
    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Of(channels) if channels.is_empty())
    }

    pub fn covers(&self, other: &Self) -> bool {
        let (Self::Of(mine), Self::Of(theirs)) = (self, other) else { return matches!(self, Self::Everything) };
        let mut rest = mine.iter();
        let knows = |&(channel, seen): &(Channel, u32)| {
            rest.find(|entry| entry.0 == channel).is_some_and(|entry| entry.1 >= seen)
        };
        Arc::ptr_eq(mine, theirs) || (theirs.len() <= mine.len() && theirs.iter().all(knows))
    }

    pub fn join(&mut self, other: &Self) {
        match (&*self, other) {
            _ if self.covers(other) => {}
            (Self::Of(mine), Self::Of(theirs)) if !other.covers(self) => {
                let mut all = [&**mine, &**theirs].concat();
                all.sort_by_key(|&(channel, seen)| (channel, std::cmp::Reverse(seen)));
                all.dedup_by_key(|entry| entry.0);
                *self = if all.len() > MOST_CHANNELS { Self::Everything } else { Self::Of(all.into()) };
            }
            _ => *self = other.clone(),
        }
    }
}

/// The releases that a thread has read without acquiring them. A fence acquires those within its scope.
#[derive(Default)]
pub struct Observed {
    pub in_block: Knowledge,
    pub in_device: Knowledge,
}
