//! Turns the hooks' slots into traces.

use rustc_hash::FxHashMap;

use crate::evidence::{
    Action, Buffers, Kernel, Lanes, LaunchObserver, Record, SiteId, Space, Step, Trace, WARP, each_lane,
};
use crate::gpu::layout::{Code, Slot};

/// Gathers records into batches for the observer.
pub struct SlotDecoder<'k> {
    kernel: &'k Kernel,
    /// Whether the order of records matters across blocks.
    ordered: bool,
    /// Whether the observer has a use for loaded values.
    sampling: bool,
    batch: Vec<Trace>,
    /// Where in the batch each block's trace is.
    places: FxHashMap<u64, usize>,
    /// Whether a thread has done what ends a launch. What the others do after that never happened.
    over: bool,
    /// What the records so far have cost the checks, in plain records. Scattered addresses cost more.
    pub cost: u64,
}

impl<'k> SlotDecoder<'k> {
    pub fn new(kernel: &'k Kernel, observer: &dyn LaunchObserver) -> Self {
        let (ordered, sampling) = (kernel.needs_ordered_trace(), observer.sampling());
        Self { kernel, ordered, sampling, batch: Vec::new(), places: FxHashMap::default(), over: false, cost: 0 }
    }

    pub fn push(&mut self, slot: &Slot) {
        let fatal = slot.step & Slot::FATAL != 0;
        self.over |= fatal;
        self.cost += 1;
        let (Some(site), Some(code)) = (self.kernel.sites.get(slot.site as usize), Code::from_repr(slot.step as u8))
        else {
            return;
        };
        if self.over && !fatal || slot.mask == 0 {
            return;
        }
        let has_values =
            slot.step & Slot::VALUES != 0 && (self.sampling || matches!(site.action, Action::Store { .. }));
        let trace = self.trace_of(slot.block);
        let space = match slot.step & (Slot::IN_SHARED | Slot::IN_LOCAL) {
            Slot::IN_SHARED => Space::Shared,
            Slot::IN_LOCAL => Space::Local,
            _ => Space::Global,
        };
        let mut row = |index: usize| lanes(trace, &slot.rows[index], slot.mask);
        let step = match code {
            Code::Access => {
                Step::Access { space, addresses: row(0), values: has_values.then(|| values(trace, slot, site.size)) }
            }
            Code::Leap => Step::Leap { space, addresses: row(0), bases: row(1) },
            Code::Returned => Step::Returned { space, addresses: row(0) },
            Code::Malloc => Step::Malloc { addresses: row(0), sizes: row(1) },
            Code::Free => Step::Free { addresses: row(0) },
            Code::Fence => Step::Fence,
            Code::Barrier => Step::Barrier,
            Code::Arrive => Step::Arrive { id: slot.extra as u8 },
            Code::Depart => Step::Depart { id: slot.extra as u8 },
            Code::SyncWarp => Step::SyncWarp { with: slot.extra },
            Code::Mismatch => Step::Mismatch { present: slot.extra, named: row(0), sources: row(1) },
            Code::Exit => Step::Exit,
            Code::Abort => Step::Abort,
        };
        trace.records.push(Record {
            site: SiteId(slot.site),
            warp: slot.warp as u8,
            mask: slot.mask,
            phase: slot.phase,
            step,
        });
        if let Step::Access { addresses: Lanes::Listed(_), .. } = step {
            self.cost += u64::from(slot.mask.count_ones()) / 4;
        }
    }

    fn trace_of(&mut self, block: u64) -> &mut Trace {
        let next = self.batch.len();
        let place = match self.batch.last() {
            Some(last) if last.block == block => next - 1,
            _ if self.ordered => next,
            _ => *self.places.entry(block).or_insert(next),
        };
        if place == next {
            self.batch.push(Trace { block, ..Trace::default() });
        }
        &mut self.batch[place]
    }

    /// Hands over the records pushed since the last time.
    pub fn deliver(&mut self, observer: &mut dyn LaunchObserver, buffers: &Buffers) {
        if !self.batch.is_empty() {
            observer.trace(&self.batch, buffers);
            self.batch.clear();
            self.places.clear();
            self.sampling = observer.sampling();
        }
    }
}

/// The numbers of the lanes in `mask`, by a stride where they have one.
fn lanes(trace: &mut Trace, row: &[u64; WARP], mask: u32) -> Lanes {
    let mut present = each_lane(mask);
    let first = present.next().unwrap_or(0);
    let stride =
        present.next().map_or(0, |second| row[second].wrapping_sub(row[first]) / (second - first) as u64) as u32;
    let strided = Lanes::Strided { base: row[first].wrapping_sub(first as u64 * u64::from(stride)), stride };
    if each_lane(mask).all(|lane| trace.lane(strided, lane) == row[lane]) { strided } else { trace.list(row) }
}

fn values(trace: &mut Trace, slot: &Slot, size: u8) -> Lanes {
    if size <= 8 {
        return lanes(trace, &slot.rows[1].map(|value| value & u64::MAX >> (64 - 8 * size)), slot.mask);
    }
    // A slot holds sixteen bytes a lane. In a wider access they stand for the rest too.
    let first = trace.list(&slot.rows[1]);
    (1..usize::from(size) / 8).for_each(|word| _ = trace.list(&slot.rows[1 + word % 2]));
    first
}
