//! What a worker process and its parent say to each other, for programs and scenarios alike.
//!
//! CUDA runs in a worker because a fault poisons a process's context and a hung kernel cannot be
//! stopped. Each message is one line of JSON that follows [`MARK`]. Anything else on the same stream
//! is the output of kernels.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::findings::DeviceName;

const MARK: &str = "\u{1}pitfalls:";

/// How much of what kernels print between two messages is kept.
const MOST_PRINTED: usize = 1 << 20;

/// A message from a worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply<T> {
    /// There is no device or no compiler. Holds one sentence for the user.
    Unavailable(String),
    Opened(DeviceName),
    /// What this kind of worker has to say of its job.
    Report(T),
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all(format!("{MARK}{}\n", serde_json::to_string(message)?).as_bytes())?;
    to.flush()
}

/// The next message, and what was printed before it. `None` if the stream ends or makes no sense.
pub fn receive<T: DeserializeOwned>(from: impl BufRead) -> Option<(T, String)> {
    let mut printed = String::new();
    for line in from.split(b'\n') {
        let line = line.ok()?;
        let line = String::from_utf8_lossy(&line);
        if let Some((unfinished, message)) = line.rsplit_once(MARK) {
            return Some((serde_json::from_str(message).ok()?, printed + unfinished));
        } else if printed.len() < MOST_PRINTED {
            printed.extend([&line, "\n"]);
        }
    }
    None
}

/// Ends a worker at once. CUDA's own clean-up would wait for a hung kernel, and the system frees
/// memory faster than destructors do.
#[expect(unsafe_code, reason = "the standard library cannot exit without running C's exit handlers")]
pub fn exit_now() -> ! {
    // SAFETY: always safe to call.
    unsafe { libc::_exit(0) }
}

/// A worker's replies, as its parent receives them.
pub struct Replies<T> {
    receiver: Receiver<(Reply<T>, String)>,
    /// The device that the worker has opened.
    pub device: Option<DeviceName>,
}

/// Why no report came.
#[derive(Debug, PartialEq, Eq)]
pub enum NoReport {
    Unavailable(String),
    TimedOut,
    Disconnected,
}

impl<T: DeserializeOwned + Send + 'static> Replies<T> {
    /// Reads `stream` on a thread of its own, which ends with the stream.
    pub fn listen(stream: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let mut stream = BufReader::new(stream);
        thread::spawn(move || std::iter::from_fn(|| receive(&mut stream)).try_for_each(|reply| sender.send(reply)));
        Self { receiver, device: None }
    }

    /// The next report, and what kernels printed before it. Each reply may take up to `limit`.
    pub fn next(&mut self, limit: Duration) -> Result<(T, String), NoReport> {
        loop {
            match self.receiver.recv_timeout(limit) {
                Ok((Reply::Report(report), printed)) => return Ok((report, printed)),
                Ok((Reply::Opened(device), _)) => self.device = Some(device),
                Ok((Reply::Unavailable(reason), _)) => return Err(NoReport::Unavailable(reason)),
                Err(RecvTimeoutError::Timeout) => return Err(NoReport::TimedOut),
                Err(RecvTimeoutError::Disconnected) => return Err(NoReport::Disconnected),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn a_report_is_told_from_the_output_around_it(printed in "[a{\"é\n]{0,20}", report in "(\u{1}pitfalls:|[a\n]){0,9}") {
            let mut stream = printed.clone().into_bytes();
            send(&mut stream, &Reply::Report(&report)).unwrap();
            let mut replies = Replies::<String>::listen(io::Cursor::new(stream));
            proptest::prop_assert_eq!(replies.next(Duration::MAX), Ok((report, printed)));
            proptest::prop_assert_eq!(replies.next(Duration::MAX), Err(NoReport::Disconnected));
        }
    }
}
