//! Follows the capture of streams into graphs.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// How many streams are being captured into graphs. Meanwhile calls only record work, and go to NVIDIA.
static CAPTURES: AtomicUsize = AtomicUsize::new(0);

pub fn is_capturing() -> bool {
    CAPTURES.load(Relaxed) > 0
}

/// Keeps count of the captures, after NVIDIA's library has answered a call to `symbol`.
pub fn count_captures(symbol: &str, succeeded: bool) {
    if symbol.starts_with("cudaStreamBeginCapture") && succeeded {
        CAPTURES.fetch_add(1, Relaxed);
    } else if symbol.starts_with("cudaStreamEndCapture") {
        // A capture that has gone wrong ends with an error, but it ends.
        CAPTURES.fetch_update(Relaxed, Relaxed, |open| open.checked_sub(1)).ok();
    }
}
