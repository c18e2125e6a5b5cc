//! Runs one case on one device, and sums up what the checks made of it.

use std::fs;
use std::sync::Arc;

use libtest_mimic::Failed;
use pitfalls::checks::End;
use pitfalls::evidence::{Address, Dim3, Direction, LaunchRequest, Location, Memory, Op, Rows, Shape, Stack, Transfer};
use pitfalls::findings::{Diagnosis, Mode};
use pitfalls::ptx;
use pitfalls::runtime::{Caller, Module, Variable};
use pitfalls::session::{self, DeviceChoice, Session};
use serde::{Deserialize, Serialize};

use crate::cases::Case;

const THREADS: u32 = 64;
/// So many blocks fit on any supported GPU at once.
const MOST_COOPERATING: u32 = 128;

/// What must be the same on every device.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub findings: Vec<(Mode, Vec<u32>)>,
    pub unwatched: Vec<String>,
    /// For a correct kernel: the bytes read and written in each buffer, and a hash of their contents.
    pub results: Option<(Vec<(u64, u64)>, String)>,
}

/// Each finding's mode, and its lines in order.
pub fn findings(diagnosis: &Diagnosis) -> Vec<(Mode, Vec<u32>)> {
    let findings = diagnosis.alarms().map(|finding| {
        let mut lines: Vec<_> = finding.locations.iter().map(|label| label.location.line).collect();
        lines.sort_unstable();
        lines.dedup();
        (finding.mode, lines)
    });
    findings.collect()
}

/// The PTX of `tests/tracing/STEM.cu`.
pub fn module(stem: &str) -> Result<ptx::Module, Failed> {
    let own = |file: &str, line| file.ends_with(".cu").then(|| Location { file: file.into(), line });
    Ok(ptx::Module::parse(&fs::read_to_string(format!("tests/tracing/{stem}.ptx"))?, own)?)
}

fn caller(api: &'static str) -> Caller {
    Caller::new(api, Stack::default())
}

fn call(session: &mut Session, op: Op) -> Result<Option<u64>, Failed> {
    // SAFETY: the only host memory that these calls name is in vectors that outlive them.
    Ok(unsafe { session.call(caller("cudaCall"), op) }?.ok())
}

fn copy(session: &mut Session, to: u64, from: u64, size: u64) -> Result<(), Failed> {
    let [to, from] = [to, from].map(|start| Rows::flat(Address(start), size));
    call(session, Op::Copy { to, from, direction: Direction::Default, when: Transfer::default() }).map(drop)
}

/// Registers the case's kernel alone, and returns the address that stands for it.
fn load(session: &mut Session, ptx: Arc<ptx::Module>, kernel: &str) -> Result<Address, Failed> {
    static HANDLES: [u8; 16] = [0; 16];
    let handle = |index: usize| Address(&raw const HANDLES[index] as u64);
    let named = ptx.variables.iter().filter(|variable| matches!(&*variable.name, "weights" | "total"));
    let variables = named.enumerate().map(|(index, variable)| Variable {
        symbol: variable.name.to_string(),
        handle: handle(index + 1),
        size: variable.size(),
        constant: variable.space == ptx::StateSpace::Const,
        managed: false,
    });
    let (variables, kernels) = (variables.collect(), vec![(kernel.to_owned(), handle(0))]);
    session.load(&Module { images: [ptx.image()].into(), ptx, fatbin: None, kernels, variables })?;
    Ok(handle(0))
}

pub fn run(case: Case, blocks: u32, device: DeviceChoice) -> Result<Outcome, Failed> {
    run_in(module(if case.kernel.starts_with("heap") { "heap" } else { "kernels" })?, case, blocks, device)
}

pub fn run_in(module: ptx::Module, case: Case, blocks: u32, device: DeviceChoice) -> Result<Outcome, Failed> {
    let session = &mut session::open(device, 1, Arc::new(|_: &str| None))?;
    let function = load(session, Arc::new(module), case.kernel)?;
    let cooperative = case.kernel.starts_with("grid_");
    let blocks = if cooperative { blocks.min(MOST_COOPERATING) } else { blocks };
    let mut values: Vec<u32> = (0..blocks * THREADS).collect();
    let (host, size) = (values.as_mut_ptr() as u64, size_of_val(&values[..]) as u64);
    let mut allocate = || call(session, Op::Allocate { memory: Memory::Device, size, flags: 0 });
    let buffers = [allocate()?.ok_or("out of memory")?, allocate()?.ok_or("out of memory")?];
    copy(session, buffers[0], host, size)?;

    let shape = Shape { grid: Dim3([blocks, 1, 1]), block: Dim3([THREADS, 1, 1]), shared: case.shared, cooperative };
    let arguments = buffers.iter().flat_map(|buffer| buffer.to_le_bytes()).collect();
    session.launch(caller("cudaLaunchKernel"), LaunchRequest::chevrons(function, shape), arguments)??;
    call(session, Op::Synchronize)?;
    let diagnosis = session.observer.diagnose(&End::CutShort, &[], &session.buffers);

    let mut hash = blake3::Hasher::new();
    for buffer in buffers {
        copy(session, host, buffer, size)?;
        hash.update(bytemuck::cast_slice(&values));
    }
    let footprints = diagnosis.account.buffers.iter().map(|buffer| (buffer.read, buffer.written)).collect();
    let results = case.modes.is_empty().then(|| (footprints, hash.finalize().to_string()));
    Ok(Outcome { findings: findings(&diagnosis), unwatched: diagnosis.unwatched, results })
}
