//! Happens-before among the threads of a launch.
//!
//! Inside a block, program order, barriers and `__syncwarp` give each thread a [`View`] of the
//! block's past. Through memory, an access is published when it comes before a fence that comes
//! before an atomic or volatile write, and a thread that reads that location knows it.
//!
//! Vector clocks would grow with the number of threads. Here a thread only remembers how many of
//! the releases at each location it has seen, and the rest is looked up when two accesses meet.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::checks::words::Thread;
use crate::evidence::{Action, Kernel, Order, Record, Scope, Space, Step, Trace, WARP, each_lane};

/// Counts a block's synchronising steps. An access carries the time at which it was made.
pub(in crate::checks) type Time = u32;

/// What one thread knows of its own block at one moment.
#[derive(Clone)]
struct View {
    thread: Thread,
    now: Time,
    /// When the last barrier opened.
    barrier: Time,
    /// Each lane's steps before this time are known, through `__syncwarp`.
    lanes: Option<Arc<[Time; WARP]>>,
}

impl View {
    fn sees(&self, other: Thread, time: Time) -> bool {
        time < self.barrier
            || (other == self.thread && time < self.now)
            || (other.warp() == self.thread.warp()
                && self.lanes.as_ref().is_some_and(|lanes| time < lanes[other.lane()]))
    }
}

/// A place through which threads signal.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Channel {
    /// A global address, as seen through fences of device scope.
    Device(u64),
    /// A global address, as seen by one block through fences of any scope.
    Block(u64, u64),
    Shared(u64, u64),
    Barrier(u64, u8),
}

/// Knowledge of more channels than this would make every release and acquire slow.
const MOST_CHANNELS: usize = 128;

#[derive(Clone)]
enum Knowledge {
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
    fn covers(&self, other: &Self) -> bool {
        let (Self::Of(mine), Self::Of(theirs)) = (self, other) else { return matches!(self, Self::Everything) };
        let mut rest = mine.iter();
        let knows = |&(channel, seen): &(Channel, u32)| {
            rest.find(|entry| entry.0 == channel).is_some_and(|entry| entry.1 >= seen)
        };
        Arc::ptr_eq(mine, theirs) || (theirs.len() <= mine.len() && theirs.iter().all(knows))
    }

    fn join(&mut self, other: &Self) {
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

#[derive(Default)]
struct Block {
    now: Time,
    phase: u32,
    barrier: Time,
    /// For each warp, when all its lanes last met.
    warp_met: [Time; WARP],
    /// [`View::lanes`], by thread; empty until the first `__syncwarp`.
    lanes: Vec<Option<Arc<[Time; WARP]>>>,
    /// When each thread last fenced.
    last_fences: FxHashMap<u32, Time>,
    /// Up to when each thread's past has been released on each channel.
    released: FxHashMap<(u32, Channel), Time>,
    fences: Vec<(View, Scope)>,
    /// Each release, with its number among those of its channel.
    releases: FxHashMap<Channel, Vec<(u32, View)>>,
    /// What the whole block knew at the last barrier.
    common: Knowledge,
    acquired: FxHashMap<u32, Knowledge>,
    /// What relaxed reads have seen, which counts once the thread fences.
    glimpsed: FxHashMap<u32, Knowledge>,
}

impl Block {
    fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    fn view(&self, thread: Thread, now: Time) -> View {
        View { thread, now, barrier: self.barrier, lanes: self.lanes.get(thread.index as usize).cloned().flatten() }
    }

    fn sync_warp(&mut self, warp: u8, mask: u32) {
        let (now, first) = (self.tick(), usize::from(warp) * WARP);
        if self.lanes.len() < first + WARP {
            self.lanes.resize(first + WARP, None);
        }
        let mut met = [now; WARP];
        if mask == u32::MAX {
            self.warp_met[usize::from(warp)] = now;
        } else {
            for absent in each_lane(!mask) {
                met[absent] = each_lane(mask)
                    .filter_map(|lane| Some(self.lanes[first + lane].as_ref()?[absent]))
                    .max()
                    .unwrap_or(0);
            }
        }
        let met = Arc::new(met);
        each_lane(mask).for_each(|lane| self.lanes[first + lane] = Some(Arc::clone(&met)));

        if !self.acquired.is_empty() {
            let threads = || each_lane(mask).map(|lane| (first + lane) as u32);
            let mut pooled = Knowledge::default();
            threads().filter_map(|thread| self.acquired.get(&thread)).for_each(|known| pooled.join(known));
            self.acquired.extend(threads().map(|thread| (thread, pooled.clone())));
        }
    }

    fn fence(&mut self, thread: Thread, scope: Scope) {
        let now = self.tick();
        self.fences.push((self.view(thread, now), scope));
        self.last_fences.insert(thread.index, now);
        if let Some(glimpsed) = self.glimpsed.remove(&thread.index) {
            self.acquired.entry(thread.index).or_default().join(&glimpsed);
        }
    }

    /// Whether a fence of at least `scope` stands between an access and a release.
    fn publishes(&self, thread: Thread, time: Time, release: &View, scope: Scope) -> bool {
        let later = &self.fences[self.fences.partition_point(|(fence, _)| fence.now <= time)..];
        let between = later.iter().take_while(|(fence, _)| fence.now < release.now);
        between
            .filter(|fence| fence.1 >= scope)
            .any(|(fence, _)| fence.sees(thread, time) && release.sees(fence.thread, fence.now))
    }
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
    current: (u64, Block),
    others: FxHashMap<u64, Block>,
    /// How many releases each channel has had, and what a reader of it learns.
    channels: FxHashMap<Channel, (u32, Knowledge)>,
}

impl Clocks {
    pub fn new(kernel: &Kernel) -> Self {
        let narrow = kernel.sites.iter().any(|site| match site.action {
            Action::Fence { scope } => scope == Scope::Block,
            Action::Store { order, scope, .. } | Action::Atomic { order, scope, .. } => {
                order.releases() && scope == Scope::Block
            }
            _ => false,
        });
        let syncs_warps = kernel.sites.iter().any(|site| site.action == Action::SyncWarp);
        let shuffles = kernel.sites.iter().any(|site| matches!(site.action, Action::Warp(_)));
        Self { publishes: kernel.publishes(), syncs_warps, shuffles, narrow, ..Self::default() }
    }

    /// Clocks for the same kernel that have seen nothing yet.
    pub fn fresh(&self) -> Self {
        Self { current: Default::default(), others: FxHashMap::default(), channels: FxHashMap::default(), ..*self }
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
            if left.now > 0 || !left.acquired.is_empty() || !left.glimpsed.is_empty() {
                self.others.insert(number, left);
            }
        }
    }

    /// Forgets a block that has finished, unless others may yet learn of its accesses.
    pub fn retire(&mut self, block: u64) {
        if !self.publishes {
            self.others.remove(&block);
            if self.current.0 == block {
                self.current.1 = Block::default();
            }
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

    /// Whether all these lanes of the current block have fenced.
    pub fn fenced(&self, warp: u8, lanes: u32) -> bool {
        each_lane(lanes).all(|lane| self.current.1.last_fences.contains_key(&Thread::new(0, warp, lane).index))
    }

    /// Notes the barriers that a record's threads have passed. Says whether one is new.
    pub fn reach(&mut self, phase: u32) -> bool {
        let block = &mut self.current.1;
        let new = phase > block.phase;
        if new {
            block.phase = phase;
            block.barrier = block.tick();
            block.acquired.drain().for_each(|(_, known)| block.common.join(&known));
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
                (Step::Fence, &Action::Fence { scope }) => self.current.1.fence(thread, scope),
                (
                    Step::Access { space, addresses, .. },
                    &(Action::Store { order, scope, .. } | Action::Atomic { order, scope, .. }),
                ) => {
                    if order.releases() {
                        self.current.1.fence(thread, scope);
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
                    self.current.1.fence(thread, Scope::Block);
                    self.release(thread, Channel::Barrier(block, id));
                }
                (Step::Depart { id }, _) => self.acquire(thread, Channel::Barrier(block, id), Order::Acquire),
                _ => return,
            }
        }
    }

    fn release(&mut self, thread: Thread, channel: Channel) {
        let block = &mut self.current.1;
        let Some((first_fence, _)) = block.fences.first() else { return };
        // A thread that spins on a lock has nothing new to publish until it fences or meets others.
        let met =
            block.lanes.get(thread.index as usize).and_then(Option::as_ref).map_or(0, |lanes| lanes[thread.lane()]);
        let news = block.last_fences.get(&thread.index).copied().unwrap_or(0).max(block.barrier).max(met);
        if news < first_fence.now || block.released.insert((thread.index, channel), news) == Some(news) {
            return;
        }

        let (number, carried) = self.channels.entry(channel).or_default();
        *number += 1;
        carried.join(&block.common);
        block.acquired.get(&thread.index).into_iter().for_each(|acquired| carried.join(acquired));
        carried.join(&Knowledge::Of([(channel, *number)].into()));
        let now = block.tick();
        let view = block.view(thread, now);
        block.releases.entry(channel).or_default().push((*number, view));
    }

    /// Only a read that says it is relaxed needs a fence after it. CUDA's own examples put none
    /// after an `atomicInc` or a volatile read.
    fn acquire(&mut self, thread: Thread, channel: Channel, order: Order) {
        if let Some((_, carried)) = self.channels.get(&channel) {
            let block = &mut self.current.1;
            let learnt = if matches!(order, Order::Relaxed | Order::Release) {
                &mut block.glimpsed
            } else {
                &mut block.acquired
            };
            let warp = u32::from(thread.warp()) * WARP as u32;
            let learners = if self.shuffles { warp..warp + WARP as u32 } else { thread.index..thread.index + 1 };
            if !learnt.get(&thread.index).is_some_and(|known| known.covers(carried)) {
                learners.for_each(|index| learnt.entry(index).or_default().join(carried));
            }
        }
    }

    /// Whether what `earlier` did at `time` happens before what `thread`, of the current block, does now.
    pub fn ordered(&self, earlier: Thread, time: Time, thread: Thread) -> bool {
        let (number, block) = &self.current;
        let same_block = earlier.block == *number;
        if same_block && (earlier == thread || block.view(thread, block.now).sees(earlier, time)) {
            return true;
        }
        let Some(source) = (if same_block { Some(block) } else { self.others.get(&earlier.block) }) else {
            return false;
        };
        let published = |channel: Channel, seen: u32| {
            let scope = if matches!(channel, Channel::Device(_)) { Scope::Device } else { Scope::Block };
            let releases = source.releases.get(&channel).map_or(&[][..], Vec::as_slice);
            let later = releases[releases.partition_point(|(_, view)| view.now <= time)..].iter();
            later.take_while(|release| release.0 <= seen).any(|(_, view)| source.publishes(earlier, time, view, scope))
        };
        [Some(&block.common), block.acquired.get(&thread.index)].into_iter().flatten().any(|known| match known {
            Knowledge::Of(channels) => channels.iter().any(|&(channel, seen)| published(channel, seen)),
            Knowledge::Everything => {
                let hindsight = View { thread: earlier, now: Time::MAX, barrier: Time::MAX, lanes: None };
                source.publishes(earlier, time, &hindsight, if same_block { Scope::Block } else { Scope::Device })
            }
        })
    }
}
