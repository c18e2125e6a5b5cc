//! What the supervisor and its child say to each other: one line of JSON at a time.

use std::io::{self, BufRead, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Options, Program, build};
use crate::findings::{DeviceName, Diagnosis};

/// The supervisor's only message.
#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub program: Program,
    pub options: Options,
    /// The supervisor's process id.
    pub supervisor: u32,
    /// Whether the program's output ends up on a terminal, and so should leave line by line.
    pub interactive: bool,
}

/// What the child reports.
#[derive(Debug, Serialize, Deserialize)]
pub enum Message {
    Unavailable(String),
    Opened(DeviceName),
    Progress(Progress),
    BuildFailed(build::Failure),
    /// The program is about to start. `files` are the user's own that went into it.
    Built {
        files: Vec<String>,
        warnings: String,
    },
    Ended(Box<Diagnosis>, Termination),
    /// From the keeper: the worker's wait status. Nothing of the check is left running.
    Gone(i32),
}

/// What a check is busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Progress {
    /// nvcc is running.
    Building,
    /// The program's host code is running.
    Host,
    /// A kernel is running.
    Kernel {
        /// How many of its blocks have finished, where the device can tell.
        done: u64,
        /// How many it has.
        blocks: u64,
    },
}

/// How a program ended. The texts complete the sentence "the program ...".
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Termination {
    /// `main` returned this status, or `exit` was called with it.
    Exited(i32),
    /// It crashed, or had to be stopped.
    Died(String),
    /// It could not be taken further, through no fault of its own. Holds a whole sentence.
    Unjudged(String),
}

pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)
}

/// The next message. If reading times out, `line` keeps what has come so far.
pub fn receive<T: DeserializeOwned>(from: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<T> {
    from.read_until(b'\n', line)?;
    Ok(serde_json::from_slice(&std::mem::take(line))?)
}
