//! A loaded module: its variables in memory, and its kernels once decoded.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::evidence::Address;
use crate::ptx::{self, Initial, StateSpace};
use crate::runtime::{Module, Stop, Variable};
use crate::sim::code::{Program, RETURN_ADDRESS};
use crate::sim::decode::{Symbols, decode};
use crate::sim::memory::{self, Global, Zone};

/// The distance between the addresses of two functions.
const FUNCTION_SIZE: u64 = 256;

pub struct Loaded {
    ptx: Arc<ptx::Module>,
    symbols: Symbols,
    /// The bytes of stack that a call of each function takes on a GPU, where the build tells.
    frames: FxHashMap<String, u32>,
    /// Ordinary code, and code that records its dataflow.
    programs: [FxHashMap<String, Program>; 2],
}

impl Loaded {
    /// Places the variables of the `number`th module, and gives them their first values.
    pub fn new(
        module: &Module,
        number: usize,
        frames: FxHashMap<String, u32>,
        global: &mut Global,
    ) -> Result<Self, Stop> {
        let allocate = |global: &mut Global, variable: &Variable, size| match variable.managed {
            true => global.allocate_host(size),
            false => global.allocate(Zone::Variables, size),
        };
        let mut loaded = Self { frames, ..Self::unplaced(&module.ptx) };
        loaded.place(&module.variables, number, global, allocate)?;
        Ok(loaded)
    }

    pub fn unplaced(ptx: &Arc<ptx::Module>) -> Self {
        Self {
            ptx: Arc::clone(ptx),
            symbols: Symbols::default(),
            frames: FxHashMap::default(),
            programs: Default::default(),
        }
    }

    /// Gives every function and variable an address: by `locate`, for those `registered` with the host.
    pub fn place(
        &mut self,
        registered: &[Variable],
        number: usize,
        global: &mut Global,
        locate: impl Fn(&mut Global, &Variable, u64) -> Option<u64>,
    ) -> Result<(), Stop> {
        let addresses = (memory::FUNCTIONS + ((number as u64) << 28)..).step_by(FUNCTION_SIZE as usize);
        let mut symbols: Symbols =
            self.ptx.functions.iter().map(|function| function.name.clone()).zip(addresses).collect();
        for variable in in_memory(&self.ptx) {
            let address = match registered.iter().find(|registered| *registered.symbol == *variable.name) {
                Some(registered) => locate(global, registered, variable.size()),
                None => global.allocate(Zone::Internal, variable.size()),
            };
            let address = address.ok_or_else(|| Stop::Unsupported {
                what: format!("a variable as large as {}", ptx::source_name(&variable.name)),
                at: None,
            })?;
            symbols.insert(variable.name.clone(), address);
        }
        // Decoded code holds the addresses.
        if symbols != self.symbols {
            self.programs = Default::default();
            self.symbols = symbols;
        }
        self.initialise(global, false);
        Ok(())
    }

    pub fn address(&self, symbol: &str) -> Option<Address> {
        self.symbols.get(symbol).copied().map(Address)
    }

    /// Gives the variables their first values. Unless they are `used`, they hold zeros already.
    pub fn initialise(&self, global: &mut Global, used: bool) {
        for variable in in_memory(&self.ptx) {
            let Some(bytes) = global.slice_mut(self.symbols[&variable.name], variable.size()) else { continue };
            if used {
                bytes.fill(0);
            }
            for (element, initial) in bytes.chunks_mut(variable.element.size().min(8) as usize).zip(&variable.initial) {
                let value = match initial {
                    Initial::Bits(bits) => *bits,
                    Initial::Address { symbol, offset, byte, .. } => {
                        let address =
                            self.symbols.get(symbol).map_or(0, |address| address.wrapping_add_signed(*offset));
                        address.unbounded_shr(8 * u32::from(byte.unwrap_or(0)))
                    }
                };
                memory::set_number(element, value);
            }
        }
    }

    /// The code of a kernel, which is decoded on first use.
    pub fn program(&mut self, symbol: &str) -> Result<&Program, Stop> {
        self.decoded(symbol, false)
    }

    /// The same, and with `follows`, in the form that records its dataflow.
    pub fn decoded(&mut self, symbol: &str, follows: bool) -> Result<&Program, Stop> {
        let programs = &mut self.programs[usize::from(follows)];
        if !programs.contains_key(symbol) {
            let missing = || Stop::Unsupported { what: format!("the kernel {symbol}, which has no PTX"), at: None };
            let mut program =
                decode(&self.ptx, &*self.ptx.analysis(symbol).ok_or_else(missing)?, &self.symbols, follows)?;
            for function in &mut program.functions {
                if let Some(&bytes) = self.frames.get(&*function.name) {
                    (function.stack_bytes, function.least_stack_bytes) = (bytes, bytes.max(RETURN_ADDRESS));
                }
            }
            programs.insert(symbol.to_owned(), program);
        }
        Ok(&programs[symbol])
    }
}

/// The variables in global and constant memory, including those that functions declare.
fn in_memory(module: &ptx::Module) -> impl Iterator<Item = &ptx::Variable> {
    let inner = module.functions.iter().flat_map(|function| &function.body).flat_map(|body| &body.variables);
    module
        .variables
        .iter()
        .chain(inner)
        .filter(|variable| matches!(variable.space, StateSpace::Global | StateSpace::Const))
}
