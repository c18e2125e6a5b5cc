//! Order between streams and the host.
//!
//! A device here does each piece of work at once, but the order that CUDA promises is tracked
//! separately: a vector clock for each stream and for the host, and the uses not yet waited for.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::clocks::{Branch, Clock, OpenGroups};
use super::unordered;
use super::uses::{BufferUse, Pending};
use crate::checks::words::{bare_name, name};
use crate::evidence::{
    Address, BufferId, Buffers, ByteSet, Event, GroupKind, Nesting, Op, Reservation, Stack, Stream, Wait,
};
use crate::findings::Finding;

/// The most uses of one buffer that are remembered; beyond it the oldest is forgotten.
const MOST_PENDING: usize = 1024;

#[derive(Default)]
pub(in crate::checks) struct StreamOrder {
    work: u64,
    /// The latest kernels and copies that have followed one another in one stream, with no call between them. Whatever
    /// waits for one of them waits for all.
    series: Option<(Stream, RangeInclusive<u64>)>,
    /// Of the streams that have work which the host has not waited for.
    clocks: FxHashMap<Stream, Clock>,
    non_blocking: FxHashSet<Stream>,
    events: FxHashMap<Event, Clock>,
    /// What is done once the latest launch of each graph is.
    latest_launches: FxHashMap<GroupKind, Clock>,
    pending: BTreeMap<BufferId, Vec<Pending>>,
    /// The pinned and managed buffers among those.
    host_visible: BTreeSet<BufferId>,
    /// The open groups of the host thread that is making calls, and those of the others.
    groups: OpenGroups,
    thread: u64,
    other_threads: FxHashMap<u64, OpenGroups>,
}

impl StreamOrder {
    /// Follows a call that succeeded and returned `made`.
    pub fn follow(&mut self, op: &Op, made: u64) {
        match *op {
            Op::CreateStream { non_blocking } => {
                // A handle can be reused while the work of the stream that had it is pending.
                self.non_blocking.remove(&Stream(made));
                self.non_blocking.extend(non_blocking.then_some(Stream(made)));
            }
            Op::RecordEvent { event, stream } => {
                let clock = self.advance(stream).clone();
                self.events.insert(event, clock);
            }
            Op::WaitEvent { event, stream } => {
                let clock = self.events.get(&event).cloned().unwrap_or_default();
                self.advance(stream).join(&clock);
            }
            Op::DestroyEvent(event) => drop(self.events.remove(&event)),
            _ => {}
        }
    }

    pub fn nest(&mut self, nesting: Nesting) {
        match nesting {
            Nesting::Open { stream, kind } => {
                let (mut clock, branch) = (self.advance(stream).clone(), self.branch(stream));
                self.latest_launches.get(&kind).inspect(|previous| clock.join(previous));
                self.groups.open(kind, branch, clock, self.work);
            }
            Nesting::Node { after } => self.groups.begin_node(after),
            Nesting::RestOfParent => self.groups.current().into_iter().for_each(|node| node.is_parent = true),
            Nesting::HostCode => {
                let clock = self.groups.current().map(|node| node.clock.clone());
                self.host_learns(&clock.unwrap_or_default());
            }
            Nesting::Close => {
                let Some((kind, stream, mut clock)) = self.groups.close() else { return };
                let is_outermost = self.groups.current().is_none();
                if is_outermost {
                    clock.forget_branches(stream);
                }
                let done = self.advance(stream);
                done.join(&clock);
                let done = (is_outermost && kind != GroupKind::Children).then(|| (kind, done.clone()));
                self.latest_launches.extend(done);
            }
            Nesting::Thread(thread) => {
                let groups = self.other_threads.remove(&thread).unwrap_or_default();
                let previous = std::mem::replace(&mut self.thread, thread);
                self.other_threads.insert(previous, std::mem::replace(&mut self.groups, groups));
            }
        }
    }

    /// Where work for `stream` goes.
    fn branch(&mut self, stream: Stream) -> Branch {
        self.groups.current().map_or(stream.into(), |node| node.branch)
    }

    pub fn is_pending(&self, wait: Wait) -> bool {
        let mut uses = self.pending.values().flatten();
        let clock = match wait {
            Wait::Stream(stream) => self.clocks.get(&stream),
            Wait::Event(event) => self.events.get(&event),
            Wait::Device => return uses.next().is_some(),
        };
        clock.is_some_and(|clock| uses.any(|pending| pending.is_done_by(clock)))
    }

    /// The host waits for some work, unless the call is a node: a copy there holds up no host.
    pub fn wait(&mut self, wait: Wait) {
        let clock = match wait {
            _ if self.groups.current().is_some() => return,
            Wait::Stream(stream) => self.advance(stream).clone(),
            Wait::Event(event) => self.events.get(&event).cloned().unwrap_or_default(),
            Wait::Device => {
                self.pending.clear();
                self.clocks.clear();
                self.latest_launches.clear();
                self.host_visible.clear();
                return;
            }
        };
        self.host_learns(&clock);
    }

    fn host_learns(&mut self, clock: &Clock) {
        self.pending.retain(|_, uses| {
            uses.retain(|pending| !pending.is_done_by(clock));
            !uses.is_empty()
        });
        self.host_visible.retain(|id| self.pending.contains_key(id));
        self.clocks.retain(|_, own| !clock.includes(own));
    }

    /// Puts a piece of work on a stream, and gives what is done by the time that it is.
    fn advance(&mut self, stream: Stream) -> &mut Clock {
        self.work += 1;
        if let Some(node) = self.groups.current() {
            node.clock.set(node.branch, self.work);
            return &mut node.clock;
        }
        let mut clock = self.clocks.remove(&stream).unwrap_or_default();
        let blocking = |stream: &Stream| !self.non_blocking.contains(stream);
        if stream == Stream::LEGACY {
            self.clocks.iter().filter(|(other, _)| blocking(other)).for_each(|(_, other)| clock.join(other));
        } else if let Some(legacy) = self.clocks.get(&Stream::LEGACY).filter(|_| blocking(&stream)) {
            clock.join(legacy);
        }
        clock.set(stream.into(), self.work);
        self.clocks.entry(stream).or_insert(clock)
    }

    /// Enqueues a kernel or a copy. Gives a finding for each buffer on which it races, with the buffer and whether
    /// the race accounts for what then becomes of it.
    pub fn enqueue(
        &mut self,
        stream: Stream,
        what: &str,
        stack: &Stack,
        uses: Vec<(BufferId, BufferUse)>,
        buffers: &Buffers,
    ) -> Vec<(Finding, BufferId, bool)> {
        let mut acquired = Clock::default();
        for (id, bytes) in uses.iter().filter(|(_, bytes)| !bytes.polled.is_empty()) {
            let sources = self.pending.get(id).into_iter().flatten().filter(|old| bytes.acquires(&old.bytes));
            sources.filter_map(|old| old.published.as_ref()).for_each(|published| acquired.join(published));
        }
        let clock = self.advance(stream);
        clock.join(&acquired);
        let (clock, what) = (clock.clone(), Arc::<str>::from(what));
        let (branch, mut found) = (self.branch(stream), Vec::new());
        let first_of_series = match self.series.take() {
            Some((same, series)) if same == stream && series.end() + 1 == self.work => *series.start(),
            _ => self.work,
        };
        // Others can wait for a single node, or for what a kernel publishes.
        let stands_out = self.groups.current().is_some() || uses.iter().any(|(_, bytes)| bytes.publishes);
        self.series = (!stands_out).then_some((stream, first_of_series..=self.work));
        for (id, bytes) in uses {
            let buffer = Some(&buffers[id]).filter(|buffer| buffer.memory.is_host_visible());
            self.host_visible.extend(buffer.map(|buffer| buffer.id));
            let mut new = Pending {
                reservations: Vec::new(),
                branch,
                work: self.work,
                family: self.groups.family(),
                is_parent: self.groups.current().is_some_and(|node| node.is_parent),
                what: Arc::clone(&what),
                stack: Arc::clone(stack),
                extent: bytes.extent(),
                published: (bytes.publishes && !bytes.updated.is_empty()).then(|| clock.clone()),
                bytes,
            };
            let pending = self.pending.entry(id).or_insert_with(|| Vec::with_capacity(1));
            let overlaps = |old: &Pending| old.extent.start < new.extent.end && new.extent.start < old.extent.end;
            let rivals = pending.iter().rev().filter(|old| overlaps(old) && !old.is_done_by(&clock));
            let mut races = rivals.filter_map(|old| Some((old, old.bytes.clash(&new.bytes)?)));
            // A line that races with itself in another stream shows the mistake best.
            if let Some((old, verbs)) = races.clone().find(|(old, _)| new.repeats(old)).or_else(|| races.next()) {
                found.push((
                    unordered::race(old, &new, verbs, &name(&buffers[id]), &self.non_blocking)
                        .about(bare_name(&buffers[id])),
                    id,
                    old.is_parent,
                ));
            }
            pending.retain(|old| !(old.branch == branch && overlaps(old) && new.bytes.covers(&old.bytes)));
            let is_same_line = |old: &Pending| {
                (&old.stack, &old.what, old.bytes.with_host) == (&new.stack, &new.what, new.bytes.with_host)
            };
            if let Some(index) =
                pending.iter().position(|old| !stands_out && old.work >= first_of_series && is_same_line(old))
            {
                new.absorb(pending.remove(index));
            }
            new.reservations.extend(buffer.into_iter().flat_map(|buffer| new.bytes.reservations(buffer.base)));
            if pending.len() == MOST_PENDING {
                pending.remove(0);
            }
            pending.push(new);
        }
        found
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.pending.remove(&buffer);
        self.host_visible.remove(&buffer);
    }

    pub fn reservations(&self) -> Vec<Reservation> {
        let mut reservations = Vec::new();
        for pending in self.host_visible.iter().flat_map(|id| &self.pending[id]) {
            reservations.extend_from_slice(&pending.reservations);
        }
        reservations
    }

    /// The host touches `address`: a finding if the device may still be at work there.
    ///
    /// Where a kernel uses atomics of system scope, the host is taken to use them too, and so to acquire
    /// what the kernel has published there.
    pub fn host_access(&mut self, address: Address, write: bool, stack: &Stack, buffers: &Buffers) -> Option<Finding> {
        let buffer = buffers.at(address).filter(|buffer| buffer.memory.is_host_visible())?;
        let byte = ByteSet::from(address.0 - buffer.base.0..address.0 - buffer.base.0 + 1);
        let (mut plain, mut atomic) = (BufferUse::default(), BufferUse::default());
        if write {
            (plain.written, atomic.updated) = (byte.clone(), byte);
        } else {
            (plain.read, atomic.polled) = (byte.clone(), byte);
        }
        let is_atomic = |uses: &BufferUse| {
            uses.with_host && [&uses.updated, &uses.polled].iter().any(|set| set.touches(plain.extent()))
        };
        let uses = self.pending.get(&buffer.id)?;
        let source = uses.iter().rev().find(|old| old.bytes.with_host && atomic.acquires(&old.bytes));
        if let Some(published) = source.and_then(|source| source.published.clone()) {
            self.host_learns(&published);
        }
        let mut racing = self.pending.get(&buffer.id)?.iter().rev().filter(|old| !is_atomic(&old.bytes));
        let (pending, verbs) = racing.find_map(|pending| Some((pending, pending.bytes.clash(&plain)?)))?;
        // A graph whose launch is under way while host code runs has called that code.
        let is_launching =
            |groups: &mut OpenGroups| groups.current().is_some_and(|node| node.branch.stream == pending.branch.stream);
        let is_host_node = self.other_threads.values_mut().any(is_launching);
        Some(unordered::missing_sync(pending, verbs, &name(buffer), stack, is_host_node).about(bare_name(buffer)))
    }
}
