//! Registers a module's kernels, and keeps a buffer for each of its variables.

use std::sync::Arc;

use super::children::CallingModule;
use super::{Module, Runtime, Stop};
use crate::evidence::{Address, Buffer, CallObserver, LaunchObserver, Memory, Op, Stack};
use crate::ptx;

impl<O: CallObserver + LaunchObserver> Runtime<O> {
    /// Registers a module, and says where each of its variables lies.
    pub fn load(&mut self, module: &Module) -> Result<Vec<Option<Address>>, Stop> {
        let calling = CallingModule::of(module);
        let mut addresses = self.device.load(calling.as_ref().map_or(module, |(_, with_queue)| with_queue))?;
        addresses.truncate(module.variables.len());
        if let Some((calling, _)) = calling {
            self.calling_modules.extend(module.kernels.iter().map(|&(_, function)| (function, Arc::clone(&calling))));
        }
        self.replayer.load(module);
        for (symbol, function) in &module.kernels {
            if let Some(kernel) = module.ptx.kernel(symbol) {
                self.kernels.insert(*function, (kernel, Arc::clone(&module.images)));
            }
        }
        let mut variables = Vec::new();
        for (variable, address) in module.variables.iter().zip(&addresses) {
            let Some(base) = *address else { continue };
            variables.push(self.buffers.next_id());
            self.buffers.insert(Buffer {
                id: self.buffers.next_id(),
                memory: if variable.managed { Memory::Managed } else { Memory::Variable },
                base,
                size: variable.size,
                name: Some(ptx::source_name(&variable.symbol)),
                element: None,
                symbol: Some((variable.symbol.clone(), variable.handle)),
                pitch: None,
                red_zone: 0,
                is_collected: false,
                allocated: Stack::default(),
                freed: None,
            });
        }
        self.buffers.add_module(module.kernels.iter().map(|&(_, function)| function), variables.into());
        let is_blank =
            |name: &str| module.ptx.variables.iter().any(|each| *each.name == *name && each.initial.is_empty());
        for variable in module.variables.iter().filter(|variable| variable.constant && is_blank(&variable.symbol)) {
            self.buffers
                .variable(variable.handle)
                .inspect(|buffer| self.observer.unset(buffer, (0..buffer.size).into()));
        }
        Ok(addresses)
    }

    /// After a reset a GPU loads its modules anew, at other addresses. Asking where starts it up again,
    /// so that waits until the program goes on.
    pub(super) fn relocate_variables(&mut self) -> Result<(), Stop> {
        if std::mem::take(&mut self.was_reset) {
            let mut moves = Vec::new();
            for buffer in self.buffers.live().filter(|buffer| buffer.memory == Memory::Variable) {
                let Some((_, symbol)) = buffer.symbol else { continue };
                // SAFETY: this names no host memory.
                let address = unsafe { self.device.perform(&Op::SymbolAddress { symbol }, &self.buffers) }?;
                moves.extend(address.map(|address| (buffer.id, Address(address))));
            }
            self.buffers.relocate(&moves);
        }
        Ok(())
    }
}
