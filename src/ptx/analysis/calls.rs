//! Which functions can call which.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ptx::{Body, Initial, Instruction, Module, Operand};

/// Functions are named by their index in [`Module::functions`].
pub(super) struct Calls<'m> {
    module: &'m Module,
    by_name: FxHashMap<&'m str, usize>,
    /// The device functions whose address is taken. It takes a pass over the whole module, which few kernels need.
    pointed_at: std::cell::OnceCell<Vec<usize>>,
}

impl<'m> Calls<'m> {
    pub fn new(module: &'m Module) -> Self {
        let by_name = module.functions.iter().enumerate().map(|(index, function)| (&*function.name, index)).collect();
        Self { module, by_name, pointed_at: std::cell::OnceCell::new() }
    }

    /// The functions that an instruction can call.
    pub fn targets(&self, instruction: &Instruction) -> &[usize] {
        match instruction.call().map(|call| call.target) {
            None => &[],
            Some(Operand::Function(name)) => self.by_name.get(&**name).map_or(&[], std::slice::from_ref),
            Some(_) => self.pointed_at.get_or_init(|| self.find_pointed_at()),
        }
    }

    /// These functions, then all that they can call, directly or not.
    pub fn reach(&self, roots: &[usize]) -> Vec<usize> {
        let mut reached = roots.to_vec();
        let mut seen: FxHashSet<usize> = roots.iter().copied().collect();
        let mut next = 0;
        while let Some(&function) = reached.get(next) {
            for (_, instruction) in self.module.functions[function].body.iter().flat_map(Body::instructions) {
                reached.extend(self.targets(instruction).iter().filter(|&&target| seen.insert(target)));
            }
            next += 1;
        }
        reached
    }

    fn find_pointed_at(&self) -> Vec<usize> {
        let mut names = FxHashSet::default();
        for initial in self.module.variables.iter().flat_map(|variable| &variable.initial) {
            if let Initial::Address { symbol, .. } = initial {
                names.insert(symbol);
            }
        }
        let bodies = self.module.functions.iter().filter_map(|function| function.body.as_ref());
        for (_, instruction) in bodies.flat_map(Body::instructions).filter(|(_, each)| each.call().is_none()) {
            for operand in &instruction.operands {
                if let Operand::Function(name) = operand {
                    names.insert(name);
                }
            }
        }
        let functions = self.module.functions.iter().enumerate();
        functions.filter(|(_, each)| !each.entry && names.contains(&each.name)).map(|(index, _)| index).collect()
    }
}
