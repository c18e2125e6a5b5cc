//! Loads modules, and makes the twins of their kernels.
//!
//! Compiling is most of what a short run costs, so a twin is compiled alone, and only when its kernel or a
//! neighbour is launched. One that cannot stand alone is compiled with its whole module, when that is loaded.

use std::borrow::Cow;
use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::evidence::{Address, Launch, Limits, Parameter, Shape};
use crate::fatbin::Fatbin;
use crate::gpu::machine::{AddedLaunch, Machine};
use crate::gpu::rewrite::{self, Rewritten, Standalone, Twin};
use crate::ptx;
use crate::runtime::{Module, Stop};

/// The hooks take about as long to compile as this many sites.
const SITES_OF_HOOKS: usize = 64;

/// The kernels that run around every twin.
#[derive(Clone, Copy)]
pub struct Helpers {
    pub mover: Address,
    pub sweeper: Address,
}

/// A module whose kernels are watched.
pub struct TwinModule {
    ptx: Arc<ptx::Module>,
    /// The kernels whose twins are still to be made, in the program's order.
    waiting: Vec<(String, Address)>,
    /// The kernel that says where its variables lie, if it has been rewritten.
    pub locator: Option<Address>,
    pub variables: Vec<ptx::Variable>,
    /// Where the variables lie, once that is known; 0 for one that the compiler has dropped.
    pub addresses: Option<Vec<u64>>,
    /// Whether any kernel calls `malloc` or `free`, so that any other may be given heap memory.
    pub has_heap: bool,
    /// The addresses of these bytes stand for the added kernels, as a program's stubs do for its own.
    _handles: Vec<u8>,
}

impl TwinModule {
    /// Takes up to `most` waiting kernels: the one that is launched, and then those nearest to it that will not
    /// take much longer to compile. They are likely to be launched next.
    fn take_batch(&mut self, launch: &Launch, most: usize) -> Vec<(String, Address)> {
        let place = self.waiting.iter().position(|&(_, function)| function == launch.function).unwrap_or(0);
        let mut nearest: Vec<_> = self.waiting.iter().enumerate().collect();
        nearest.sort_by_key(|(index, _)| index.abs_diff(place));
        let most_sites = launch.kernel.sites.len() + SITES_OF_HOOKS;
        let is_quick = |symbol: &str| self.ptx.kernel(symbol).is_some_and(|kernel| kernel.sites.len() <= most_sites);
        let quick = nearest.into_iter().map(|(_, kernel)| kernel).filter(|(symbol, _)| is_quick(symbol));
        let batch: Vec<_> = quick.take(most).cloned().collect();
        self.waiting.retain(|kernel| !batch.contains(kernel));
        batch
    }
}

/// A kernel that has a twin.
pub struct Watchable {
    pub module: usize,
    pub twin: Twin,
    pub function: Address,
    parameters: Arc<[Parameter]>,
    /// Where the twin's shared variables lie and how much dynamic shared memory it can have, once known.
    pub shared: Option<(Vec<u64>, u64)>,
    /// How many of its latest launches in a row have shown nothing new.
    pub quiet: Cell<u32>,
    /// Whether the screen compares the values of its stores, as it does once it has doubted one.
    pub compares_values: Cell<bool>,
    /// The lanes that the screen takes for a warp, once that has been chosen.
    pub tile: Cell<Option<u32>>,
}

impl Watchable {
    fn new(module: usize, twin: Twin, function: Address) -> Self {
        Self {
            module,
            parameters: twin.parameters.as_slice().into(),
            twin,
            function,
            shared: None,
            quiet: Cell::new(0),
            compares_values: Cell::new(false),
            tile: Cell::new(None),
        }
    }

    /// The twin's launch with the plan at `plan`.
    pub fn job(&self, launch: &Launch, shape: Shape, plan: u64) -> AddedLaunch {
        let mut arguments = launch.arguments.clone();
        arguments.resize(self.parameters.last().map_or(0, |last| last.offset as usize), 0);
        arguments.extend(plan.to_le_bytes());
        let parameters = Arc::clone(&self.parameters);
        AddedLaunch { function: self.function, shape, parameters, arguments, recursive: self.twin.recursive }
    }
}

/// Those of the `refused` items that are not to blame for it, found by halving.
fn acceptable<T: Clone>(refused: &[T], accepts: &mut impl FnMut(&[T]) -> bool) -> Vec<T> {
    if refused.len() <= 1 {
        return Vec::new();
    }
    let halves = refused.chunks(refused.len().div_ceil(2));
    halves.flat_map(|half| if accepts(half) { half.to_vec() } else { acceptable(half, accepts) }).collect()
}

fn with_twins(module: &Module, kernels: &[(String, Address)]) -> Rewritten {
    rewrite::rewrite(&module.ptx, kernels.iter().map(|(symbol, _)| symbol.as_str()))
}

/// Keeps a kernel's largest block as it is in the user's build. One that calls through a pointer is given the
/// registers of the most demanding function whose address is taken, and twins add such functions.
fn keep_registers(module: &mut Module, limits: &Limits) {
    /// With this many, a block of any size fits.
    const HARMLESS: u32 = 64;
    let built = module.fatbin.as_deref().and_then(|bytes| Fatbin::parse(bytes)?.resources_on(limits));
    let (built, original) = (built.unwrap_or_default().registers, Arc::clone(&module.ptx));
    for kernel in Arc::make_mut(&mut module.ptx).functions.iter_mut().filter(|function| function.entry) {
        if original.analysis(&kernel.name).is_some_and(|analysis| !rewrite::can_stand_alone(&original, &analysis)) {
            kernel.limit_registers(built.get(&*kernel.name).map_or(HARMLESS, |&count| count.max(HARMLESS)));
        }
    }
}

/// Whether the machine would accept the text of a rewritten module. None of the module's own is loaded.
fn compiles(machine: &mut impl Machine, text: String) -> bool {
    machine.compile(&[Standalone { text, kernel: rewrite::LOCATE.into() }])[0].is_some()
}

/// The modules and twins of one machine.
#[derive(Default)]
pub struct Twins {
    pub modules: Vec<TwinModule>,
    /// By the host address of the original.
    pub kernels: FxHashMap<Address, Watchable>,
    /// The module of each kernel whose twin is still to be made.
    homes: FxHashMap<Address, usize>,
    helpers: Option<Helpers>,
}

impl Twins {
    /// Does what [`Device::load`](crate::runtime::Device::load) must.
    pub fn load(&mut self, machine: &mut impl Machine, module: &Module) -> Result<Vec<Option<Address>>, Stop> {
        let limits = machine.limits();
        if !module.images.iter().any(|image| image.runs_on(&limits)) {
            return machine.load(module);
        }
        // A driver refuses PTX for its version alone, even if it knows every instruction in it.
        let mut module = Cow::Borrowed(module);
        if module.ptx.version > limits.ptx_version {
            Arc::make_mut(&mut module.to_mut().ptx).version = limits.ptx_version;
        }
        let (ptx, index) = (&module.ptx, self.modules.len());
        let is_divisible = !rewrite::points_into_constants(ptx);
        let (alone, attached): (Vec<_>, Vec<_>) = module.kernels.iter().cloned().partition(|(symbol, _)| {
            is_divisible && ptx.analysis(symbol).is_none_or(|analysis| rewrite::can_stand_alone(ptx, &analysis))
        });
        self.homes.extend(alone.iter().map(|&(_, function)| (function, index)));
        self.modules.push(TwinModule {
            ptx: Arc::clone(ptx),
            waiting: alone,
            locator: None,
            variables: rewrite::variables(ptx),
            addresses: None,
            has_heap: rewrite::has_heap(ptx),
            _handles: Vec::new(),
        });
        if attached.is_empty() {
            return machine.load(&module);
        }
        keep_registers(module.to_mut(), &limits);
        let addresses = self.load_rewritten(machine, &module, &attached).or_else(|| {
            let mut accepts = |kernels: &[_]| compiles(machine, with_twins(&module, kernels).text);
            let kernels = accepts(&[]).then(|| acceptable(&attached, &mut accepts))?;
            self.load_rewritten(machine, &module, &kernels)
        });
        addresses.map_or_else(|| machine.load(&module), Ok)
    }

    /// Loads the latest module with twins of these `kernels` in it, unless the machine cannot compile them all.
    fn load_rewritten(
        &mut self,
        machine: &mut impl Machine,
        module: &Module,
        kernels: &[(String, Address)],
    ) -> Option<Vec<Option<Address>>> {
        let (Rewritten { text, twins }, index) = (with_twins(module, kernels), self.modules.len() - 1);
        let loaded = &mut self.modules[index];
        // NVIDIA's runtime cannot take back the managed variables of a module that has failed.
        if loaded.variables.iter().any(|variable| variable.managed) && !compiles(machine, text.clone()) {
            return None;
        }
        let twins: Vec<_> = kernels.iter().zip(twins).filter_map(|(kernel, twin)| Some((kernel.1, twin?))).collect();
        let handles = vec![0; 1 + twins.len()];
        let names = [rewrite::LOCATE].into_iter().chain(twins.iter().map(|(_, twin)| twin.symbol.as_str()));
        let added: Vec<_> =
            names.zip(&handles).map(|(name, handle)| (name.to_owned(), Address(&raw const *handle as u64))).collect();
        let addresses = machine.load_rewritten(module, &text, &added)?;
        for ((original, twin), &(_, function)) in twins.into_iter().zip(&added[1..]) {
            self.kernels.insert(original, Watchable::new(index, twin, function));
        }
        (loaded.locator, loaded._handles) = (Some(added[0].1), handles);
        Some(addresses)
    }

    /// Compiles whatever watching this launch takes and is not there yet. `None` if the machine refuses any of it.
    pub fn prepare(&mut self, machine: &mut impl Machine, launch: &Launch) -> Option<Helpers> {
        let helpers = if self.helpers.is_none() { &[rewrite::MOVE, rewrite::SWEEP][..] } else { &[] };
        let mut code: Vec<_> = helpers.iter().map(|name| rewrite::helper(name)).collect();
        let mut twins = Vec::new();
        if let Some(&index) = self.homes.get(&launch.function) {
            let module = &mut self.modules[index];
            for (symbol, function) in module.take_batch(launch, machine.compilers()) {
                self.homes.remove(&function);
                let Some((twin, text)) = rewrite::alone(&module.ptx, &symbol) else { continue };
                twins.push((function, index, twin));
                code.push(text);
            }
        }
        if !code.is_empty() {
            let compiled = machine.compile(&code);
            let (helpers, compiled) = compiled.split_at(helpers.len());
            if let &[Some(mover), Some(sweeper)] = helpers {
                self.helpers = Some(Helpers { mover, sweeper });
            }
            for ((original, module, twin), function) in twins.into_iter().zip(compiled) {
                self.kernels.extend(function.map(|function| (original, Watchable::new(module, twin, function))));
            }
        }
        self.helpers.filter(|_| self.kernels.contains_key(&launch.function))
    }

    /// After a reset, everything is loaded anew.
    pub fn forget_addresses(&mut self) {
        self.modules.iter_mut().for_each(|module| module.addresses = None);
        self.kernels.values_mut().for_each(|kernel| kernel.shared = None);
    }
}
