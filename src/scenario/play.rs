//! Plays a side's steps on a session, doing just what its printed program does.

use std::sync::Arc;

use super::assignment::HostAssignment;
use super::data::Data;
use super::host::{Failure, HostCode};
use super::results::Results;
use super::steps::{Action, Argument, Call, Pointer, Symbol};
use super::{Scenario, Side};
use crate::checks::End;
use crate::evidence::{
    Address, CudaError, Direction, HostObserver, HostVariable, LaunchRequest, Location, Memory, Op, Rows, Stack,
    Transfer,
};
use crate::findings::{ElementName, Run, Variant};
use crate::ptx::StateSpace;
use crate::runtime::{Answer, Caller, Device, Module, Stop, Variable};
use crate::session::{self, Session};

/// The flag that `cudaMallocManaged` takes by default.
const ATTACH_GLOBAL: u32 = 1;

/// The state of a side's `main`.
struct Player<'a> {
    session: &'a mut Session,
    data: &'a Data,
    side: &'a Side,
    module: Module,
    /// The bytes of each array on the host.
    host: Vec<Vec<u8>>,
    /// Each array's device pointer, which is null until it is allocated.
    device: Vec<Address>,
    /// The name of the buffer from which each array was last to be copied.
    origins: Vec<Option<String>>,
}

/// Starts a session for one side, on a device that has just been opened.
pub(super) fn start(device: Box<dyn Device>, scenario: &Scenario, variant: Variant) -> Session {
    let sources = scenario.blank_run(variant).sources;
    session::start(device, Arc::new(move |file| sources.get(file).cloned()))
}

/// Plays the side, and diagnoses it. Only the session's `Control` can stop it early.
pub(super) fn play(session: &mut Session, scenario: &Scenario, variant: Variant, why: &[ElementName]) -> Run {
    session.observer.ask_why(why);
    let (data, side) = (&scenario.data, scenario.side(variant));
    let mut player = Player {
        session,
        data,
        side,
        module: module(side),
        host: data.arrays.iter().map(|array| array.initial()).collect(),
        device: vec![Address(0); data.arrays.len()],
        origins: vec![None; data.arrays.len()],
    };
    let outcome = player.main();
    let results = Results::compare(data, &player.host);
    let mut run = Run { values: results.values(), ..scenario.blank_run(variant) };
    let mut failure = None;
    let end = match outcome {
        Ok(()) => {
            run.stdout = results.printed();
            End::Finished
        }
        Err((at, EarlyEnd::Check(error))) => {
            let message = format!("line {}: {}", at[0].line, error.message().unwrap_or("unrecognized error code"));
            (run.stdout, run.ended) = (format!("{message}\nWRONG\n"), Some("exited with status 1".into()));
            failure = Some(format!("stopped at {message}"));
            End::CutShort
        }
        Err((_, EarlyEnd::Crash)) => {
            (run.ended, run.values) = (Some("crashed with a segmentation fault".into()), Vec::new());
            End::CutShort
        }
        Err((at, EarlyEnd::Undefined(problem))) => {
            (run.incomplete, run.values) =
                (Some(format!("line {} cannot be played: {problem}", at[0].line)), Vec::new());
            End::CutShort
        }
        Err((_, EarlyEnd::Stop(Stop::Hang))) => End::Hung,
        Err((_, EarlyEnd::Stop(Stop::EndlessLoop { at }))) => End::Looping(at),
        Err((at, EarlyEnd::Stop(stop))) => {
            let reason = if stop == Stop::OutOfTime { player.session.out_of_time(&at) } else { stop.to_string() };
            (run.incomplete, run.values) = (Some(reason), Vec::new());
            End::CutShort
        }
    };
    run.stdout.insert_str(0, &String::from_utf8_lossy(&player.session.take_output().stdout));
    if !why.is_empty() {
        player.session.finish();
    }
    run.diagnosis = player.session.observer.diagnose(&end, &run.values, &player.session.buffers);
    if end == End::Finished {
        results.mark(&mut run.diagnosis.account, &player.origins);
    }
    // A side that gave up must not pass for a clean one.
    if run.diagnosis.alarms().next().is_none() {
        run.incomplete = run.incomplete.or(failure).or(run.diagnosis.why_inconclusive());
    }
    run
}

/// Why `main` does not reach its end.
enum EarlyEnd {
    Check(CudaError),
    Crash,
    Undefined(String),
    Stop(Stop),
}

/// What nvcc's start-up code would register for a side.
fn module(side: &Side) -> Module {
    let ptx = &side.kernels.module;
    let variables = side.kernels.variables.iter().map(|variable| Variable {
        symbol: variable.name.to_string(),
        handle: new_handle(),
        size: variable.size(),
        constant: variable.space == StateSpace::Const,
        managed: false,
    });
    Module {
        ptx: Arc::clone(ptx),
        images: side.target.map_or_else(|| [ptx.image()].into(), |target| target.images(ptx).into()),
        fatbin: side.target.map(|target| target.fatbin(ptx)),
        kernels: side.kernels.entries.iter().map(|entry| (entry.symbol.clone(), new_handle())).collect(),
        variables: variables.collect(),
    }
}

/// A host address that nothing else will have: NVIDIA's runtime remembers one as long as the process lives.
fn new_handle() -> Address {
    address(Box::leak(Box::new(0_u64)))
}

fn address<T>(pointer: *mut T) -> Address {
    Address(pointer.expose_provenance() as u64)
}

impl Player<'_> {
    fn main(&mut self) -> Result<(), (Stack, EarlyEnd)> {
        self.session.load(&self.module).map_err(|stop| (Stack::default(), EarlyEnd::Stop(stop)))?;
        for (step, location) in self.side.steps.iter().zip(&self.side.program.locations) {
            let interruption = match &step.action {
                Action::Call(api, call) => match self.call(api, call, location) {
                    Ok(Err(error)) if step.checked => EarlyEnd::Check(error),
                    Ok(_) => continue,
                    Err(stop) => EarlyEnd::Stop(stop),
                },
                Action::Assign(assignment) => match self.assign(assignment, location) {
                    Ok(()) => continue,
                    Err(Failure::Crash) => EarlyEnd::Crash,
                    Err(Failure::Undefined(problem)) => EarlyEnd::Undefined(problem),
                    Err(Failure::Stop(stop)) => EarlyEnd::Stop(stop),
                },
            };
            return Err(([location.clone()].into(), interruption));
        }
        Ok(())
    }

    fn assign(&mut self, assignment: &HostAssignment, location: &Location) -> Result<(), Failure> {
        let Self { session, data, host, device, origins, .. } = self;
        if let Some(from) = assignment.fetches() {
            origins[assignment.to.array] = Some(data.arrays[from].device_name());
        }
        let reservations = session.observer.reservations(&session.buffers);
        HostCode { session, data, host, device, stack: [location.clone()].into(), reservations }.assign(assignment)
    }

    fn call(&mut self, api: &'static str, call: &Call, location: &Location) -> Answer<u64> {
        let mut caller = Caller::new(api, [location.clone()].into());
        let when = Transfer::default();
        let op = match *call {
            Call::Allocate { array, memory, size } => {
                let array = &self.data.arrays[array];
                let element = Some(Arc::new(array.element.described()));
                caller.host.variable = Some(HostVariable { name: array.device_name(), declared: None, element });
                Op::Allocate { memory, size, flags: if memory == Memory::Managed { ATTACH_GLOBAL } else { 0 } }
            }
            Call::Free(pointer) => Op::Free { address: self.address(pointer), host: false, stream: None },
            Call::Copy { to, from, size, direction } => {
                match direction {
                    Direction::HostToDevice => self.usable_by_host(from, size, location)?,
                    Direction::DeviceToHost => self.usable_by_host(to, size, location)?,
                    _ => {}
                }
                if from.on_device && !to.on_device && from.offset == to.offset {
                    self.origins[to.array] = Some(self.data.arrays[from.array].device_name());
                }
                let [to, from] = [to, from].map(|pointer| Rows::flat(self.address(pointer), size));
                Op::Copy { to, from, direction, when }
            }
            Call::Set { to, byte, size } => Op::Set { to: Rows::flat(self.address(to), size), byte, when },
            Call::CopySymbol { symbol, other, size, to_symbol } => {
                self.usable_by_host(other, size, location)?;
                if let (Symbol::Variable(variable), false) = (symbol, to_symbol) {
                    self.origins[other.array] = Some(self.module.variables[variable].symbol.clone());
                }
                let direction = if to_symbol { Direction::HostToDevice } else { Direction::DeviceToHost };
                let (symbol, other) = (self.symbol(symbol), self.address(other));
                Op::CopySymbol { symbol, offset: 0, other, size, to_symbol, direction, when }
            }
            Call::Launch { kernel, shape, ref arguments } => {
                let function = self.module.kernels[kernel].1;
                let arguments = self.arguments(function, arguments);
                return self.session.launch(caller, LaunchRequest::chevrons(function, shape), arguments);
            }
            Call::Synchronize => Op::Synchronize,
            Call::LastError => Op::LastError { clear: true },
        };
        // SAFETY: the reader of steps kept each host range inside its array, and `usable_by_host`
        // has vouched for any device pointer that CUDA is told is the host's.
        let answer = unsafe { self.session.call(caller, op) }?;
        if let (&Call::Allocate { array, .. }, Ok(made)) = (call, answer) {
            self.device[array] = Address(made);
        }
        Ok(answer)
    }

    fn address(&mut self, pointer: Pointer) -> Address {
        let Pointer { array, on_device, offset } = pointer;
        let base = if on_device { self.device[array] } else { address(self.host[array].as_mut_ptr()) };
        Address(base.0 + offset)
    }

    /// CUDA takes a pointer that it does not know for host memory, and would crash on a stale one.
    fn usable_by_host(&mut self, pointer: Pointer, size: u64, location: &Location) -> Result<(), Stop> {
        let start = self.address(pointer);
        let buffer = self.session.buffers.live_at(start);
        if !pointer.on_device || buffer.is_some_and(|buffer| start.0 + size <= buffer.range().end) {
            return Ok(());
        }
        let what = "a copy whose host side is neither host memory nor allocated".into();
        Err(Stop::Unsupported { what, at: Some(location.clone()) })
    }

    fn symbol(&self, symbol: Symbol) -> Address {
        match symbol {
            Symbol::Variable(variable) => self.module.variables[variable].handle,
            Symbol::Other => new_handle(),
        }
    }

    fn arguments(&mut self, function: Address, arguments: &[Argument]) -> Vec<u8> {
        let parameters = self.session.kernel(function).map(|kernel| kernel.parameters.clone()).unwrap_or_default();
        let mut laid_out = Vec::new();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            laid_out.resize(parameter.offset as usize, 0);
            match argument {
                Argument::Pointer(pointer) => laid_out.extend(self.address(*pointer).0.to_le_bytes()),
                Argument::Bytes(bytes) => laid_out.extend(bytes),
            }
            laid_out.resize((parameter.offset + parameter.size) as usize, 0);
        }
        laid_out
    }
}
