//! Streams and events. All work is done at once, so they are only handles and times.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::evidence::{CudaError, Event, Stream};

/// `cudaEventDisableTiming`.
const DISABLE_TIMING: u32 = 2;
/// `cudaEventInterprocess`, the highest flag.
const INTERPROCESS: u32 = 4;
/// Handles lie where nothing is mapped, so that no pointer is taken for one.
const FIRST_HANDLE: u64 = 0x2800_0000_0000;

#[derive(Debug)]
struct Mark {
    timed: bool,
    /// The device's clock when it was last recorded.
    time: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Streams {
    made: u64,
    streams: FxHashSet<Stream>,
    events: FxHashMap<Event, Mark>,
}

impl Streams {
    /// Forgets every stream and event.
    pub fn reset(&mut self) {
        *self = Self { made: self.made, ..Self::default() };
    }

    pub fn create_stream(&mut self) -> u64 {
        let handle = self.handle();
        self.streams.insert(Stream(handle));
        handle
    }

    pub fn destroy_stream(&mut self, stream: Stream) -> Result<(), CudaError> {
        valid(self.streams.remove(&stream))
    }

    pub fn check_stream(&self, stream: Stream) -> Result<(), CudaError> {
        valid(stream.0 <= Stream::PER_THREAD.0 || self.streams.contains(&stream))
    }

    pub fn create_event(&mut self, flags: u32) -> Result<u64, CudaError> {
        let timed = flags & DISABLE_TIMING == 0;
        if flags >= 2 * INTERPROCESS || (timed && flags & INTERPROCESS != 0) {
            return Err(CudaError::INVALID_VALUE);
        }
        let handle = self.handle();
        self.events.insert(Event(handle), Mark { timed, time: None });
        Ok(handle)
    }

    pub fn destroy_event(&mut self, event: Event) -> Result<(), CudaError> {
        valid(self.events.remove(&event).is_some())
    }

    pub fn check_event(&self, event: Event) -> Result<(), CudaError> {
        valid(self.events.contains_key(&event))
    }

    pub fn record(&mut self, event: Event, nanoseconds: u64) -> Result<(), CudaError> {
        self.events.get_mut(&event).ok_or(CudaError::INVALID_RESOURCE_HANDLE)?.time = Some(nanoseconds);
        Ok(())
    }

    pub fn milliseconds(&self, start: Event, end: Event) -> Result<f32, CudaError> {
        let time = |event| self.events.get(&event).filter(|mark| mark.timed)?.time;
        let (start, end) = time(start).zip(time(end)).ok_or(CudaError::INVALID_RESOURCE_HANDLE)?;
        Ok(end.wrapping_sub(start) as i64 as f32 / 1e6)
    }

    fn handle(&mut self) -> u64 {
        self.made += 1;
        FIRST_HANDLE + 16 * self.made
    }
}

fn valid(known: bool) -> Result<(), CudaError> {
    if known { Ok(()) } else { Err(CudaError::INVALID_RESOURCE_HANDLE) }
}
