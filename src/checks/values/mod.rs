//! The checks on values: what buffers hold, `zero-result`, `not-a-number`, and the answers to `--why`.
//!
//! `recording` keeps a `history` of who wrote what. When a value needs explaining, `chain` follows it back
//! through that history: `replay` runs the block that wrote it again, and `operand` picks the way through
//! each operation. `outputs` decides what needs it: a run that delivers nothing suspicious is never replayed.

mod chain;
mod delivery;
mod elements;
mod history;
mod links;
mod not_a_number;
mod operand;
mod outputs;
mod recording;
mod replay;
mod scan;
mod why;
mod zero;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(super) use recording::EndedLaunch;

use self::delivery::Context;
use self::history::{Capacity, History, Time};
use self::outputs::{Occasion, Outputs};
use self::recording::Recorder;
use super::kernel::Layout;
use super::log::{FindingId, FindingLog};
use super::source::Sources;
use crate::evidence::{Address, BufferId, Buffers, Call, HostAccess, Laboratory, Op};
use crate::findings::{ElementHistory, ElementName, Holdings};

const USUAL: Capacity = Capacity { writes: 32, bytes: 64 << 20 };
const WHEN_ASKED: Capacity = Capacity { writes: 256, bytes: 1 << 30 };
/// The most buffers whose contents are summed up.
const MOST_HOLDINGS: usize = 100;

pub(super) struct ValueChecker {
    sources: Sources,
    history: History,
    recorder: Recorder,
    outputs: Outputs,
    /// The managed and pinned buffers that kernels have been given since the last look. With each is when the
    /// latest infinity or NaN that has been judged there arose.
    unjudged: BTreeMap<BufferId, Time>,
    holdings: BTreeMap<BufferId, Holdings>,
    answers: Vec<(ElementName, Option<ElementHistory>)>,
    /// Whether any buffer may be written without being seen, as by an unwatched library.
    pub is_blind: bool,
}

impl ValueChecker {
    pub fn new(sources: Sources) -> Self {
        let (recorder, outputs, unjudged, holdings, answers) = Default::default();
        let history = History::new(USUAL);
        Self { sources, history, recorder, outputs, unjudged, holdings, answers, is_blind: false }
    }

    /// Asks for the histories of some elements. To be called before the run.
    pub fn ask(&mut self, elements: &[ElementName]) {
        if !elements.is_empty() {
            (self.history.capacity, self.recorder.keeps_every_launch) = (WHEN_ASKED, true);
            self.answers = elements.iter().map(|element| (element.clone(), None)).collect();
        }
    }

    pub fn launch(&mut self, ended: &EndedLaunch, buffers: &Buffers, lab: &mut dyn Laboratory) {
        self.recorder.launch(ended, &mut self.history, buffers, lab);
        let used = ended.footprints.keys().copied().chain(ended.launch.given(buffers).map(|buffer| buffer.id));
        let context = Context { history: &self.history, buffers, sources: &self.sources, is_blind: self.is_blind };
        for id in used.filter(|&id| buffers[id].memory.is_host_visible()).collect::<BTreeSet<_>>() {
            let (buffer, history) = (&buffers[id], self.history.of(id));
            let judged = self.unjudged.entry(id).or_default();
            if history.last_change() < self.history.now {
                if ended.footprints.contains_key(&id) {
                    self.outputs.pass_on(id);
                }
                continue;
            }
            self.outputs.take_back(id);
            let arose = history.first_stores.0.iter().flatten().map(|past| past.time).max().unwrap_or(0);
            // The host may read it and write over it before the last look, and may give its own memory back.
            if arose > *judged || history.is_registered && history.is_suspect() {
                *judged = arose;
                self.outputs.deliver(buffer, || (0..buffer.size).into(), Occasion::Stored, &context, lab);
            }
        }
    }

    /// See [`Outputs::watched`].
    pub fn watched(&self) -> impl Iterator<Item = (BufferId, Range<u64>)> {
        self.outputs.watched()
    }

    /// The host reads or writes a managed or pinned buffer.
    pub fn touch_in_place(&mut self, buffer: BufferId, offset: u64, access: &HostAccess) {
        self.outputs.touch_in_place(buffer, offset, access);
    }

    /// Any byte of a buffer may have been written without being seen.
    pub fn lose_track(&mut self, buffer: BufferId) {
        self.history.of_mut(buffer).is_lost = true;
    }

    /// Whether a value may yet be traced through a launch that touched a buffer.
    pub fn may_replay(&self, buffer: BufferId) -> bool {
        self.history.of(buffer).is_replayed
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.history.forget(buffer);
    }

    pub fn set_layout(&mut self, buffer: BufferId, layout: Option<Layout>) {
        self.history.of_mut(buffer).layout = layout;
    }

    pub fn call(&mut self, call: &Call, buffers: &Buffers, lab: &mut dyn Laboratory) {
        let Ok(made) = call.result else { return };
        match call.op {
            Op::Pin { .. } => buffers
                .at(Address(made))
                .into_iter()
                .for_each(|buffer| self.history.of_mut(buffer.id).is_registered = true),
            Op::Library(ref request) if made == 0 && request.stray(buffers).is_none() => {
                recording::library_call(call, request, &mut self.history, buffers);
            }
            Op::Launch(request) if request.returns_error => _ = self.history.untyped.insert(call.stack.clone()),
            _ => {}
        }
        let Some(moved) = call.op.movement(buffers).filter(|moved| moved.to.width > 0 && moved.to.height > 0) else {
            return;
        };
        let reaches_host = buffers.live_at(moved.to.start).is_none_or(|buffer| buffer.memory.is_host_visible());
        if let Some(from) = moved.from.filter(|_| reaches_host)
            && let Some(buffer) = buffers.live_at(from.start)
        {
            let context = Context { history: &self.history, buffers, sources: &self.sources, is_blind: self.is_blind };
            self.outputs.deliver(
                buffer,
                || recording::offsets(from, buffer),
                Occasion::Copy(&call.stack),
                &context,
                lab,
            );
        }
        buffers.live_at(moved.to.start).into_iter().for_each(|buffer| self.outputs.take_back(buffer.id));
        recording::transfer(moved, &call.stack, &mut self.history, buffers);
    }

    /// Takes a last look at some buffers.
    pub fn leaving(&mut self, leaving: &[BufferId], buffers: &Buffers, lab: &mut dyn Laboratory) {
        let context = Context { history: &self.history, buffers, sources: &self.sources, is_blind: self.is_blind };
        // An output is judged now even if it stays, since its inputs may be among those that go.
        for id in std::mem::take(&mut self.unjudged).into_keys() {
            let (buffer, history) = (&buffers[id], self.history.of(id));
            // What a later kernel has read may never have been meant for the host.
            let later = history.last_user.as_ref().filter(|user| user.time > history.last_change());
            if buffer.freed.is_none() && !history.is_registered && !later.is_some_and(|user| user.inputs.contains(&id))
            {
                self.outputs.deliver(buffer, || (0..buffer.size).into(), Occasion::Left, &context, lab);
            }
        }
        for buffer in leaving.iter().map(|&id| &buffers[id]).filter(|buffer| !self.history.of(buffer.id).is_registered)
        {
            let history = self.history.of(buffer.id);
            let has_values = history.last_change() > 0 || buffer.memory.is_host_visible() || buffer.symbol.is_some();
            if has_values
                && self.holdings.len() < MOST_HOLDINGS
                && let Some(ty) = history.element
            {
                self.holdings.extend(scan::holdings(lab, buffer, ty).map(|holdings| (buffer.id, holdings)));
            }
            for (element, answer) in &mut self.answers {
                *answer = why::answer(element, buffer, &self.history, buffers, lab).or(answer.take());
            }
        }
    }

    /// Files what has been found. `explanation` gives the finding that accounts for a buffer's contents.
    pub fn conclude(&self, log: &mut FindingLog, explanation: impl Fn(BufferId) -> Option<FindingId>) {
        self.outputs.conclude(log, explanation);
    }

    pub fn holdings(&self, buffer: BufferId) -> Option<Holdings> {
        self.holdings.get(&buffer).cloned()
    }

    pub fn answers(&self, buffers: &Buffers) -> Vec<ElementHistory> {
        let answer =
            |(element, answer): &(_, Option<_>)| answer.clone().unwrap_or_else(|| why::unanswered(element, buffers));
        self.answers.iter().map(answer).collect()
    }
}
