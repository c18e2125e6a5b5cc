//! The order among the threads of one block, and what they have published.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::knowledge::{Channel, Knowledge, Observed};
use crate::checks::words::Thread;
use crate::evidence::{Scope, WARP, each_lane};

/// Counts a block's synchronising steps. An access carries the time at which it was made.
pub(in crate::checks) type Time = u32;

/// What one thread knows of its own block at one moment.
#[derive(Clone)]
pub struct View {
    pub thread: Thread,
    pub now: Time,
    /// When the last barrier opened.
    pub barrier: Time,
    /// When all the lanes of its warp last met at `__syncwarp`.
    pub warp_met: Time,
    /// Each lane's steps before this time are known, through a `__syncwarp` of only some lanes.
    pub lanes: Option<Arc<[Time; WARP]>>,
}

impl View {
    pub fn sees(&self, other: Thread, time: Time) -> bool {
        self.lanes_that_see(other, time) >> self.thread.lane() & 1 == 1
    }

    /// The same for each lane of its warp, if they all know as much.
    fn lanes_that_see(&self, other: Thread, time: Time) -> u32 {
        let in_warp = other.warp() == self.thread.warp();
        match time < self.barrier || in_warp && time < self.met(other.lane()) {
            true => u32::MAX,
            false => u32::from(in_warp && time < self.now) << other.lane(),
        }
    }

    /// The time before which a lane of its own warp is known through `__syncwarp`.
    fn met(&self, lane: usize) -> Time {
        self.lanes.as_ref().map_or(0, |lanes| lanes[lane]).max(self.warp_met)
    }
}

/// A fence, or the part of a release that acts as one.
struct Fence {
    /// That of the first lane to make it. The others' differ only in their thread.
    view: View,
    lanes: u32,
    scope: Scope,
    /// For a release, the one place through which it publishes.
    through: Option<Channel>,
}

#[derive(Clone, Copy, Default)]
pub struct LastFence {
    /// When the thread last fenced or released.
    time: Time,
    /// If it has fenced: whether it last did so with data to publish.
    pub publishes: Option<bool>,
}

/// The synchronising steps of one block.
#[derive(Default)]
pub struct BlockClock {
    pub now: Time,
    pub phase: u32,
    pub barrier: Time,
    /// For each warp, when all its lanes last met.
    pub warp_met: [Time; WARP],
    /// [`View::lanes`], by thread; empty until the first such `__syncwarp`.
    pub lanes: Vec<Option<Arc<[Time; WARP]>>>,
    /// By thread, as far as the last that has fenced or released.
    last_fences: Vec<LastFence>,
    /// Up to when each thread's past has been released on each channel.
    released: FxHashMap<(u32, Channel), Time>,
    fences: Vec<Fence>,
    /// Each release, with its number among those of its channel.
    pub releases: FxHashMap<Channel, Vec<(u32, View)>>,
    /// What the whole block knew at the last barrier.
    pub common: Knowledge,
    pub acquired: FxHashMap<u32, Knowledge>,
    pub observed: FxHashMap<u32, Observed>,
    /// As `common` and `acquired`, for what was read by a volatile load or by an atomic that names no order.
    /// The memory model wants a fence after those, but NVIDIA's own examples have none.
    pub common_assumed: Knowledge,
    pub assumed: FxHashMap<u32, Knowledge>,
}

impl BlockClock {
    pub fn tick(&mut self) -> Time {
        self.now = self.now.saturating_add(1);
        self.now
    }

    pub fn view(&self, thread: Thread, now: Time) -> View {
        let lanes = self.lanes.get(thread.index as usize).cloned().flatten();
        // A thread beyond every block stands for any other.
        let warp_met = self.warp_met.get(usize::from(thread.warp())).copied().unwrap_or(0);
        View { thread, now, barrier: self.barrier, warp_met, lanes }
    }

    pub fn sync_warp(&mut self, warp: u8, mask: u32) {
        let (now, first) = (self.tick(), usize::from(warp) * WARP);
        if mask == u32::MAX {
            self.warp_met[usize::from(warp)] = now;
        } else {
            self.lanes.resize(self.lanes.len().max(first + WARP), None);
            let (lanes, mut met) = (&mut self.lanes[first..], [0; WARP]);
            for known in each_lane(mask).filter_map(|lane| lanes[lane].as_deref()) {
                met.iter_mut().zip(known).for_each(|(met, &known)| *met = known.max(*met));
            }
            each_lane(mask).for_each(|lane| met[lane] = now);
            let met = Arc::new(met);
            each_lane(mask).for_each(|lane| lanes[lane] = Some(Arc::clone(&met)));
        }

        for by_thread in [&mut self.acquired, &mut self.assumed].into_iter().filter(|known| !known.is_empty()) {
            let threads = || each_lane(mask).map(|lane| (first + lane) as u32);
            let mut pooled = Knowledge::default();
            threads().filter_map(|thread| by_thread.get(&thread)).for_each(|known| pooled.join(known));
            by_thread.extend(threads().map(|thread| (thread, pooled.clone())));
        }
    }

    pub fn pass_barrier(&mut self, phase: u32) {
        (self.phase, self.barrier) = (phase, self.tick());
        self.acquired.drain().for_each(|(_, known)| self.common.join(&known));
        self.assumed.drain().for_each(|(_, known)| self.common_assumed.join(&known));
    }

    /// Whether it holds anything that a new one does not.
    pub fn is_used(&self) -> bool {
        self.now > 0 || !self.acquired.is_empty() || !self.observed.is_empty()
    }

    /// All that other blocks can still ask of it, once it has finished.
    pub fn finished(self) -> Self {
        let Self { now, mut fences, mut releases, .. } = self;
        fences.shrink_to_fit();
        releases.values_mut().for_each(Vec::shrink_to_fit);
        Self { now, fences, releases, ..Self::default() }
    }

    /// Makes the thread's past fit to be published `through` one place.
    pub fn prepare_release(&mut self, thread: Thread, scope: Scope, through: Option<Channel>) {
        self.tick();
        self.add_fence(thread, scope, through);
    }

    /// Lanes that fence at one time share their record.
    fn add_fence(&mut self, thread: Thread, scope: Scope, through: Option<Channel>) {
        let (view, lanes) = (self.view(thread, self.now), 1 << thread.lane());
        let met = |view: &View| view.lanes.as_ref().map(Arc::as_ptr);
        match self.fences.last_mut() {
            Some(last) if last.view.now == view.now && met(&last.view) == met(&view) => last.lanes |= lanes,
            _ => self.fences.push(Fence { view, lanes, scope, through }),
        }
        self.last_fences.resize(self.last_fences.len().max(thread.index as usize + 1), LastFence::default());
        self.last_fences[thread.index as usize].time = self.now;
    }

    pub fn last_fence(&self, thread: Thread) -> LastFence {
        self.last_fences.get(thread.index as usize).copied().unwrap_or_default()
    }

    /// One lane's part in a fence, which has had its [tick](Self::tick). A thread that fences has said which scope it
    /// means, so nothing more is assumed for it.
    pub fn fence(&mut self, thread: Thread, scope: Scope, follows_wait: bool) {
        self.add_fence(thread, scope, None);
        self.last_fences[thread.index as usize].publishes = Some(!follows_wait);
        let assumed = self.assumed.remove(&thread.index);
        let observed = self.observed.get_mut(&thread.index);
        if observed.is_none() && assumed.is_none() && self.common_assumed.is_empty() {
            return;
        }
        let acquired = self.acquired.entry(thread.index).or_default();
        if let Some(observed) = observed {
            acquired.join(&std::mem::take(&mut observed.in_block));
            if scope > Scope::Block {
                acquired.join(&std::mem::take(&mut observed.in_device));
            }
        }
        if scope > Scope::Block {
            assumed.iter().chain([&self.common_assumed]).for_each(|assumed| acquired.join(assumed));
        }
    }

    /// Whether a thread has anything to publish on a channel since it last did, and notes that it does now.
    /// One that spins on a lock has nothing new until it fences or meets others.
    pub fn has_news(&mut self, thread: Thread, channel: Channel) -> bool {
        let Some(first) = self.fences.first() else { return false };
        let met = self.view(thread, self.now).met(thread.lane());
        let latest = self.last_fence(thread).time.max(self.barrier).max(met);
        latest >= first.view.now && self.released.insert((thread.index, channel), latest) != Some(latest)
    }

    /// Whether a fence of at least `scope` stands between an access and a release on `channel`, or on any.
    pub fn publishes(
        &self,
        thread: Thread,
        time: Time,
        release: &View,
        channel: Option<Channel>,
        scope: Scope,
    ) -> bool {
        let later = &self.fences[self.fences.partition_point(|fence| fence.view.now <= time)..];
        later.iter().take_while(|fence| fence.view.now < release.now).any(
            |Fence { view, lanes, scope: own, through }| {
                let links = |lane| release.sees(Thread::new(view.thread.block, view.thread.warp(), lane), view.now);
                *own >= scope
                    && through.zip(channel).is_none_or(|(through, channel)| through.place() == channel.place())
                    && each_lane(lanes & view.lanes_that_see(thread, time)).any(links)
            },
        )
    }
}
