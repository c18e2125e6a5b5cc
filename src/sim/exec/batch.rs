//! Gathers the traces of many blocks for the observer.

use std::mem::MaybeUninit;

use crate::evidence::{Buffers, LaunchObserver, Trace};

/// The bytes of records at which a batch is handed over: enough to share among cores, and few enough
/// to stay in their caches.
const BYTES: usize = 512 << 10;
/// What a trace counts for however little it holds.
const TRACE_BYTES: usize = 1 << 10;

#[derive(Debug, Default)]
pub struct Batch {
    /// Those beyond `length` are empty, and kept for their storage.
    traces: Vec<Trace>,
    length: usize,
    bytes: usize,
}

/// The bytes that a trace holds.
pub fn size(trace: &Trace) -> usize {
    size_of_val(&trace.records[..]) + size_of_val(&trace.rows[..])
}

/// Brings the room for so many more items into this core's cache. The checks have read it on another core, and
/// to take it back all at once is far quicker than a record at a time.
pub fn claim<T>(items: &mut Vec<T>, count: usize) {
    items.spare_capacity_mut().iter_mut().take(count).for_each(|item| *item = MaybeUninit::zeroed());
}

impl Batch {
    /// Takes a block's records so far, and leaves it an empty trace.
    pub fn take(&mut self, trace: &mut Trace) {
        if trace.records.is_empty() {
            return;
        }
        if self.length == self.traces.len() {
            self.traces.push(Trace::default());
        }
        self.bytes += size(trace).max(TRACE_BYTES);
        self.traces[self.length].block = trace.block;
        std::mem::swap(&mut self.traces[self.length], trace);
        self.length += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Whether it is time to hand it over, with so many bytes still in the blocks' hands.
    pub fn is_full(&self, outstanding: usize) -> bool {
        self.bytes + outstanding >= BYTES
    }

    pub fn deliver(&mut self, observer: &mut dyn LaunchObserver, buffers: &Buffers) {
        let traces = &mut self.traces[..self.length];
        if !traces.is_empty() {
            observer.trace(traces, buffers);
        }
        for trace in traces {
            // Storage circulates among blocks, so without this each trace would grow to the largest.
            let room = 8 * trace.records.len() + 256;
            trace.records.clear();
            trace.rows.clear();
            trace.records.shrink_to(room);
            trace.rows.shrink_to(room);
        }
        (self.length, self.bytes) = (0, 0);
    }
}
