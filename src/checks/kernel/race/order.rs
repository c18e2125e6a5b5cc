//! Happens-before among the threads of a launch.
//!
//! Inside a block, program order, barriers and `__syncwarp` give each thread a [`View`] of the
//! block's past. Through memory, an access is published when it comes before a fence that comes
//! before an atomic or volatile write, or before a release to that same location. A thread acquires
//! it by an acquiring read there, or by another read and then a fence. These are the release and
//! acquire patterns of the PTX memory model, and both fences' scopes must hold both threads.
//!
//! Vector clocks would grow with the number of threads. Here a thread only remembers how many of
//! the releases at each location it has seen, and the rest is looked up when two accesses meet.

use rustc_hash::FxHashMap;

use super::block_clock::{BlockClock, Time, View};
use super::knowledge::{Channel, Knowledge};
use crate::checks::words::Thread;
use crate::evidence::{Action, Kernel, Order, Record, Scope, Space, Step, Trace, WARP, each_lane};

/// Whether one access happens before another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ordering {
    Ordered,
    /// It would if the later thread had fenced after reading the flag or taking the lock.
    Assumed,
    Unordered,
}

/// The order among the threads whose records it is shown.
#[derive(Default)]
pub(in crate::checks) struct Clocks {
    publishes: bool,
    syncs_warps: bool,
    /// Whether lanes exchange values, and so may pass on what one of them has acquired. Cooperative
    /// groups rely on that. A trace does not show it, so it is taken to happen at once.
    shuffles: bool,
    /// Whether any fence or release is of block scope, and so needs [`Channel::Block`].
    narrow: bool,
    /// The block whose records are being shown stays out of the map, to spare a look-up.
    current: (u64, BlockClock),
    others: FxHashMap<u64, BlockClock>,
    /// How many releases each channel has had, and what a reader of it learns.
    channels: FxHashMap<Channel, (u32, Knowledge)>,
}

impl Clocks {
    pub fn new(kernel: &Kernel) -> Self {
        let narrow = kernel.sites.iter().any(|site| match site.action {
            Action::Fence { scope, .. } => scope == Scope::Block,
            Action::Store { order, scope, .. } | Action::Atomic { order, scope, .. } => {
                order.releases() && scope == Scope::Block
            }
            _ => false,
        });
        let syncs_warps = kernel.sites.iter().any(|site| site.action == Action::SyncWarp);
        let shuffles = kernel.sites.iter().any(|site| matches!(site.action, Action::Warp(_)));
        Self { publishes: kernel.orders_accesses(), syncs_warps, shuffles, narrow, ..Self::default() }
    }

    /// Clocks for the same kernel that have seen nothing yet.
    pub fn fresh(&self) -> Self {
        Self { current: Default::default(), others: FxHashMap::default(), channels: FxHashMap::default(), ..*self }
    }

    /// The clocks as they were for a block at an earlier time, when nothing but barriers had ordered its accesses.
    pub(super) fn at(&self, block: u64, time: Time) -> Self {
        let mut clocks = self.fresh();
        (clocks.current.0, clocks.current.1.now, clocks.current.1.barrier) = (block, time, time);
        clocks
    }

    /// Whether anything but barriers and `__syncwarp` can order threads.
    pub fn publishes(&self) -> bool {
        self.publishes
    }

    /// Whether nothing but barriers can.
    pub fn only_barriers(&self) -> bool {
        !self.publishes && !self.syncs_warps
    }

    /// Turns to the block whose records come next.
    pub fn enter(&mut self, block: u64) {
        if self.current.0 != block {
            let next = self.others.remove(&block).unwrap_or_default();
            let (number, left) = std::mem::replace(&mut self.current, (block, next));
            if left.is_used() {
                self.others.insert(number, left);
            }
        }
    }

    /// Forgets a block that has finished, but for what others may yet learn of its accesses.
    pub fn retire(&mut self, block: u64) {
        if self.current.0 == block {
            let clock = std::mem::take(&mut self.current.1);
            if self.publishes {
                self.current.1 = clock.finished();
            }
        } else if let Some(clock) = self.others.remove(&block).filter(|_| self.publishes) {
            self.others.insert(block, clock.finished());
        }
    }

    pub fn now(&self) -> Time {
        self.current.1.now
    }

    /// Every access of the current block before this time happens before all that follow.
    pub fn barrier(&self) -> Time {
        self.current.1.barrier
    }

    /// The same within one warp.
    pub fn warp_met(&self, warp: u8) -> Time {
        self.current.1.warp_met[usize::from(warp)]
    }

    /// If all these lanes of the current block have fenced: whether their last fences had data to publish.
    pub fn last_fence_publishes(&self, warp: u8, lanes: u32) -> Option<bool> {
        let fenced = |lane| self.current.1.last_fence(Thread::new(0, warp, lane)).publishes;
        each_lane(lanes).try_fold(true, |all, lane| Some(all & fenced(lane)?))
    }

    /// Notes the barriers that a record's threads have passed. Says whether one is new.
    pub fn reach(&mut self, phase: u32) -> bool {
        let block = &mut self.current.1;
        let new = phase > block.phase;
        if new {
            block.pass_barrier(phase);
        }
        new
    }

    /// Notes whatever else a record orders. For an access, this comes after it has been checked.
    #[inline]
    pub fn follow(&mut self, kernel: &Kernel, trace: &Trace, record: &Record) {
        match record.step {
            Step::SyncWarp { with } if self.syncs_warps => self.current.1.sync_warp(record.warp, record.mask | with),
            _ if self.publishes => self.signal(&kernel.site(record.site).action, trace, record),
            _ => {}
        }
    }

    fn signal(&mut self, action: &Action, trace: &Trace, record: &Record) {
        if matches!(action, Action::Load { order: Order::Plain, .. } | Action::Store { order: Order::Plain, .. }) {
            return;
        }
        let (block, narrow) = (trace.block, self.narrow);
        if let Step::Fence = record.step {
            self.current.1.tick();
        }
        for lane in each_lane(record.mask) {
            let thread = Thread::new(block, record.warp, lane);
            let channels = |space, addresses| {
                let address = trace.lane(addresses, lane);
                let (near, far) = match space {
                    Space::Global => (narrow.then_some(Channel::Block(block, address)), Some(Channel::Device(address))),
                    Space::Shared => (Some(Channel::Shared(block, address)), None),
                    Space::Local => (None, None),
                };
                near.into_iter().chain(far)
            };
            match (record.step, action) {
                (Step::Fence, &Action::Fence { scope, follows_wait }) => {
                    self.current.1.fence(thread, scope, follows_wait)
                }
                (
                    Step::Access { space, addresses, .. },
                    &(Action::Store { order, scope, .. } | Action::Atomic { order, scope, .. }),
                ) => {
                    if order.releases() {
                        self.current.1.prepare_release(thread, scope, channels(space, addresses).next());
                    }
                    channels(space, addresses).for_each(|channel| self.release(thread, channel));
                }
                (Step::Access { space, addresses, .. }, &Action::Load { order, .. }) => {
                    channels(space, addresses).for_each(|channel| self.acquire(thread, channel, order));
                }
                (Step::Returned { space, addresses }, &Action::Atomic { order, returns, .. })
                    if returns || order.acquires() =>
                {
                    channels(space, addresses).for_each(|channel| self.acquire(thread, channel, order));
                }
                (Step::Arrive { id }, _) => {
                    self.current.1.prepare_release(thread, Scope::Block, Some(Channel::Barrier(block, id)));
                    self.release(thread, Channel::Barrier(block, id));
                }
                (Step::Depart { id }, _) => self.acquire(thread, Channel::Barrier(block, id), Order::Acquire),
                _ => return,
            }
        }
    }

    fn release(&mut self, thread: Thread, channel: Channel) {
        let block = &mut self.current.1;
        if !block.has_news(thread, channel) {
            return;
        }

        let (number, carried) = self.channels.entry(channel).or_default();
        *number += 1;
        let own = [&block.acquired, &block.assumed].into_iter().filter_map(|by_thread| by_thread.get(&thread.index));
        own.chain([&block.common, &block.common_assumed]).for_each(|known| carried.join(known));
        carried.join(&Knowledge::Of([(channel, *number)].into()));
        let now = block.tick();
        let view = block.view(thread, now);
        block.releases.entry(channel).or_default().push((*number, view));
    }

    /// A thread reads a channel, by an access with this order.
    fn acquire(&mut self, thread: Thread, channel: Channel, order: Order) {
        let Some((_, carried)) = self.channels.get(&channel) else { return };
        let block = &mut self.current.1;
        if !order.acquires() {
            let observed = block.observed.entry(thread.index).or_default();
            let is_far = matches!(channel, Channel::Device(_));
            (if is_far { &mut observed.in_device } else { &mut observed.in_block }).join(carried);
        }
        let learnt = match order {
            Order::Acquire | Order::AcquireRelease => &mut block.acquired,
            Order::Volatile | Order::Unstated => &mut block.assumed,
            Order::Plain | Order::Relaxed | Order::Release => return,
        };
        let warp = u32::from(thread.warp()) * WARP as u32;
        let learners = if self.shuffles { warp..warp + WARP as u32 } else { thread.index..thread.index + 1 };
        if !learnt.get(&thread.index).is_some_and(|known| known.covers(carried)) {
            learners.for_each(|index| learnt.entry(index).or_default().join(carried));
        }
    }

    /// Whether all that a block did at `time` has been published to the whole current block, as by `grid.sync()`.
    pub(super) fn orders_blocks(&self, earlier: u64, time: Time) -> bool {
        // These warps do not exist, and so have only the order that every thread of their blocks has.
        let [earlier, later] = [(earlier, 32), (self.current.0, 33)].map(|(block, warp)| Thread::new(block, warp, 0));
        self.publishes && self.order(earlier, time, later) == Ordering::Ordered
    }

    /// Whether what `earlier` did at `time` happens before what `thread`, of the current block, does now.
    pub(super) fn order(&self, earlier: Thread, time: Time, thread: Thread) -> Ordering {
        let (number, block) = &self.current;
        let same_block = earlier.block == *number;
        if same_block && (earlier == thread || block.view(thread, block.now).sees(earlier, time)) {
            return Ordering::Ordered;
        }
        let Some(source) = (if same_block { Some(block) } else { self.others.get(&earlier.block) }) else {
            return Ordering::Unordered;
        };
        let published = |channel: Channel, seen: u32| {
            let scope = if matches!(channel, Channel::Device(_)) { Scope::Device } else { Scope::Block };
            let releases = source.releases.get(&channel).map_or(&[][..], Vec::as_slice);
            let later = releases[releases.partition_point(|(_, view)| view.now <= time)..].iter();
            later
                .take_while(|release| release.0 <= seen)
                .any(|(_, view)| source.publishes(earlier, time, view, Some(channel), scope))
        };
        let knows = |known: &Knowledge| match known {
            Knowledge::Of(channels) => channels.iter().any(|&(channel, seen)| published(channel, seen)),
            Knowledge::Everything => {
                let at_the_end = View { thread: earlier, now: Time::MAX, barrier: Time::MAX, warp_met: 0, lanes: None };
                source.publishes(
                    earlier,
                    time,
                    &at_the_end,
                    None,
                    if same_block { Scope::Block } else { Scope::Device },
                )
            }
        };
        if knows(&block.common) || block.acquired.get(&thread.index).is_some_and(knows) {
            Ordering::Ordered
        } else if knows(&block.common_assumed) || block.assumed.get(&thread.index).is_some_and(knows) {
            Ordering::Assumed
        } else {
            Ordering::Unordered
        }
    }
}
