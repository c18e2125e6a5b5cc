//! Answers the runtime's calls as an H100 does.

mod calls;
mod module;
mod queries;
mod repeats;
mod replay;
mod streams;
mod textures;
mod transfer;

use rustc_hash::FxHashMap;

use module::Loaded;
use queries::Settings;
use repeats::{Key, Repeats};
pub use replay::Replays;
use streams::Streams;

use super::exec::{DeviceState, Scheduler};
use super::model::Model;
use crate::evidence::{Address, Buffers, CudaError, Ending, Launch, LaunchObserver, Limits, Moment, Op};
use crate::fatbin::Fatbin;
use crate::findings::{DeviceKind, DeviceName};
use crate::runtime::{Answer, Control, Device, Limit, Module, Output, Query, Stop};

/// The registers of a kernel that comes with no machine code. This many never limit a block.
const ASSUMED_REGISTERS: u32 = 32;

pub struct Simulator {
    state: DeviceState,
    /// What kernels have printed since the host last took it.
    output: Output,
    scheduler: Scheduler,
    repeats: Repeats,
    streams: Streams,
    settings: Settings,
    handles: textures::Handles,
    modules: Vec<Loaded>,
    /// By their host addresses. Those of a module that cannot run have the reason.
    kernels: FxHashMap<Address, Result<Registered, CudaError>>,
    /// The address and size of each variable, likewise.
    variables: FxHashMap<Address, Result<(Address, u64), CudaError>>,
    last_error: Option<CudaError>,
    health: Health,
}

/// A kernel that can run.
struct Registered {
    module: usize,
    /// That of its PTX.
    architecture: u32,
    static_shared: u64,
    /// The most threads in a block, from `__launch_bounds__`.
    launch_bound: Option<u32>,
    /// For each thread.
    registers: u32,
    /// The bytes of local memory for each thread.
    local: u32,
    /// The most dynamic shared memory, if the program has set that.
    dynamic_shared: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Health {
    Sound,
    /// A kernel has died, and no call has waited for it yet.
    Faulted(CudaError),
    /// Every call that needs the device fails.
    Dead(CudaError),
}

impl Simulator {
    pub fn new(model: Model, seed: u64) -> Self {
        Self {
            output: Output::default(),
            state: DeviceState { model, ..DeviceState::default() },
            scheduler: Scheduler::new(seed),
            repeats: Repeats::default(),
            streams: Streams::default(),
            settings: Settings::default(),
            handles: textures::Handles::default(),
            modules: Vec::new(),
            kernels: FxHashMap::default(),
            variables: FxHashMap::default(),
            last_error: None,
            health: Health::Sound,
        }
    }

    /// Waits for the kernels launched so far, which brings out a fault.
    fn wait(&mut self) -> Result<(), CudaError> {
        let (Health::Faulted(error) | Health::Dead(error)) = self.health else { return Ok(()) };
        self.health = Health::Dead(error);
        Err(error)
    }

    fn kernel(&mut self, function: Address) -> Result<&mut Registered, CudaError> {
        self.kernels.get_mut(&function).ok_or(CudaError::INVALID_RESOURCE_HANDLE)?.as_mut().map_err(|error| *error)
    }

    /// The module of a launch that the device accepts.
    fn accept(&mut self, launch: &Launch) -> Result<usize, CudaError> {
        self.wait()?;
        self.streams.check_stream(launch.stream)?;
        let model = self.state.model;
        let registered = self.kernel(launch.function)?;
        let Launch { shape, kernel, .. } = launch;
        if !launch.fits(&model.limits(), registered.dynamic_shared) {
            return Err(CudaError::INVALID_VALUE);
        }
        let threads = shape.block.count() as u32;
        if threads > registered.most_threads(&model) {
            return Err(CudaError::LAUNCH_OUT_OF_RESOURCES);
        }
        let capacity = model.capacity(threads, kernel.static_shared + shape.shared, registered.registers);
        if shape.cooperative && shape.grid.count() > capacity.into() {
            return Err(CudaError::COOPERATIVE_LAUNCH_TOO_LARGE);
        }
        Ok(registered.module)
    }
}

impl Device for Simulator {
    fn name(&self) -> DeviceName {
        DeviceName { kind: DeviceKind::Sim, name: format!("simulated {}", self.state.model.name) }
    }

    fn limits(&self) -> Limits {
        self.state.model.limits()
    }

    fn load(&mut self, module: &Module) -> Result<Vec<Option<Address>>, Stop> {
        let index = self.modules.len();
        let limits = self.limits();
        let resources = module.fatbin.as_deref().and_then(|bytes| Fatbin::parse(bytes)?.resources_on(&limits));
        let resources = resources.unwrap_or_default();
        let loaded = match module.images.iter().any(|image| image.runs_on(&limits)) {
            true => Ok(Loaded::new(module, index, resources.frames.clone(), &mut self.state.global)?),
            false => Err(CudaError::NO_KERNEL_IMAGE_FOR_DEVICE),
        };
        let usable = loaded.as_ref().map_err(|error| *error);
        for (symbol, function) in &module.kernels {
            let kernel = module.ptx.kernel(symbol);
            let registered = Registered {
                module: index,
                architecture: module.ptx.image().architecture,
                static_shared: kernel.as_ref().map_or(0, |kernel| kernel.static_shared),
                launch_bound: kernel.and_then(|kernel| kernel.max_threads),
                registers: resources.registers.get(symbol).copied().unwrap_or(ASSUMED_REGISTERS),
                local: resources.local.get(symbol).copied().unwrap_or(0),
                dynamic_shared: None,
            };
            self.kernels.insert(*function, usable.and(Ok(registered)));
        }
        let mut addresses = Vec::new();
        for variable in &module.variables {
            let address = usable.and_then(|loaded| loaded.address(&variable.symbol).ok_or(CudaError::INVALID_SYMBOL));
            self.variables.insert(variable.handle, address.map(|address| (address, variable.size)));
            addresses.push(address.ok());
        }
        self.modules.extend(loaded);
        Ok(addresses)
    }

    unsafe fn perform(&mut self, op: &Op, buffers: &Buffers) -> Answer<u64> {
        let result = match self.health {
            Health::Dead(error) if !matches!(op, Op::Reset | Op::LastError { .. } | Op::Query { .. }) => Err(error),
            // SAFETY: passed on from the caller.
            _ => unsafe { self.call(op, buffers) },
        };
        self.last_error = if *op == (Op::LastError { clear: true }) { None } else { result.err().or(self.last_error) };
        Ok(result)
    }

    fn launch(
        &mut self,
        launch: &Launch,
        buffers: &Buffers,
        observer: &mut dyn LaunchObserver,
        control: &Control,
    ) -> Answer<Ending> {
        let module = match self.accept(launch) {
            Ok(module) => module,
            Err(error) => return Ok(Err(*self.last_error.insert(error))),
        };
        let program = self.modules[module].program(&launch.kernel.symbol)?;
        self.state.global.undo.start(launch.may_change_its_input(buffers));
        self.state.budget.stack = self.settings.limit(Limit::StackSize);
        self.state.budget.heap = self.settings.limit(Limit::MallocHeapSize);
        observer.begin(launch, &program.shared_arrays(launch.shape.shared), buffers);
        let (key, start) = (Key::new(launch, buffers, self.state.budget.stack), self.state.clock);
        let mut fault = None;
        let footprints = self.repeats.repeat((&key, launch), &mut self.state, buffers, observer);
        if footprints.is_none() {
            let outcome = self.scheduler.run(program, (launch, None), &mut self.state, buffers, observer, control);
            let Output { stdout, stderr } = std::mem::take(&mut self.state.output);
            self.output.append(&stdout, &stderr);
            fault = outcome?;
            let is_plain = !std::mem::take(&mut self.state.has_called_builtin) && fault.is_none();
            let harmless = || is_plain.then(|| observer.harmless_footprints())?;
            let cost = (&self.state, self.state.clock - start, self.scheduler.work);
            self.repeats.note((key, launch, program), cost, buffers, harmless);
        } else if control.is_cancelled() {
            return Err(Stop::OutOfTime);
        }
        // A GPU tells a program no more of a full stack than of any other bad address.
        let may_have_overflowed_stack = fault == Some(CudaError::HARDWARE_STACK_ERROR);
        let fault = if may_have_overflowed_stack { Some(CudaError::ILLEGAL_ADDRESS) } else { fault };
        self.health = fault.map_or(Health::Sound, Health::Faulted);
        Ok(Ok(Ending {
            footprints,
            fault,
            may_have_overflowed_stack,
            non_finite: std::mem::take(&mut self.state.non_finite),
            ..Ending::default()
        }))
    }

    fn query(&mut self, query: Query, buffers: &Buffers) -> Result<u64, CudaError> {
        self.answer(query, buffers)
    }

    fn read(&mut self, address: Address, bytes: &mut [u8], moment: Moment) -> bool {
        self.state.global.read(address.0, bytes, moment).is_some()
    }

    fn take_output(&mut self) -> Output {
        std::mem::take(&mut self.output)
    }
}
