//! The calls by which nvcc's generated code announces each file's kernels and variables.

use std::ffi::{CStr, c_char, c_int};
use std::sync::Arc;
use std::{mem, slice};

use crate::evidence::{Address, Stack};
use crate::fatbin::{self, Fatbin, Wrapper};
use crate::program::host::state::Host;
use crate::ptx;
use crate::runtime::{Module, Stop, Variable};

/// A file that is being announced. Its address is the handle that the generated code passes back.
struct Announced {
    fatbin: &'static [u8],
    kernels: Vec<(String, Address)>,
    variables: Vec<Variable>,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFatBinary(wrapper: &Wrapper) -> Box<Announced> {
    // SAFETY: nvcc's containers state their own length, and lie in the program, which is never unloaded.
    let fatbin = unsafe {
        let start = match wrapper.version {
            Wrapper::LINKED => *(wrapper.linked_from as *const *const u8),
            _ => wrapper.fatbin as *const u8,
        };
        slice::from_raw_parts(start, fatbin::length(slice::from_raw_parts(start, fatbin::HEADER)).unwrap_or(0))
    };
    Box::new(Announced { fatbin, kernels: Vec::new(), variables: Vec::new() })
}

/// The parameters after these are unused by nvcc.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFunction(file: &mut Announced, function: u64, _: u64, symbol: *const c_char) {
    // SAFETY: the name is a string literal.
    file.kernels.push((unsafe { CStr::from_ptr(symbol) }.to_string_lossy().into(), Address(function)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterVar(
    file: &mut Announced,
    handle: u64,
    _: u64,
    symbol: *const c_char,
    _external: c_int,
    size: u64,
    constant: c_int,
) {
    // SAFETY: the name is a string literal.
    let symbol = unsafe { CStr::from_ptr(symbol) }.to_string_lossy().into();
    file.variables.push(Variable { symbol, handle: Address(handle), size, constant: constant != 0, managed: false });
}

/// `pointer` is where the host's code looks for the variable's address.
#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterManagedVar(
    file: &mut Announced,
    pointer: u64,
    _: u64,
    symbol: *const c_char,
    external: c_int,
    size: u64,
) {
    // SAFETY: the arguments mean the same.
    unsafe { __cudaRegisterVar(file, pointer, 0, symbol, external, size, 0) };
    if let Some(variable) = file.variables.last_mut() {
        variable.managed = true;
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __cudaRegisterFatBinaryEnd(file: &mut Announced) {
    if file.kernels.is_empty() && file.variables.is_empty() {
        return;
    }
    let placed = Host::with(|host| host.load(file).unwrap_or_else(|stop| host.stop(stop, Stack::default())));
    for (variable, address) in placed.into_iter().filter(|(variable, _)| variable.managed) {
        // With no image for the device, the program should live to meet that error at its launch.
        let address =
            address.map_or_else(|| vec![0_u128; variable.size.div_ceil(16) as usize].leak().as_ptr() as u64, |at| at.0);
        // SAFETY: a managed variable's handle is the program's pointer to it.
        unsafe { (variable.handle.0 as *mut u64).write(address) };
    }
}

/// Managed variables were placed when their file was announced.
#[unsafe(no_mangle)]
extern "C" fn __cudaInitModule() -> c_char {
    1
}

#[unsafe(no_mangle)]
extern "C" fn __cudaUnregisterFatBinary() {}

impl Host {
    fn load(&mut self, file: &mut Announced) -> Result<Vec<(Variable, Option<Address>)>, Stop> {
        let unsupported = |what| Stop::Unsupported { what, at: None };
        let limits = self.session.device().limits();
        let (text, mut fatbin) = Fatbin::parse(file.fatbin)
            .and_then(|fatbin| {
                Some((String::from_utf8_lossy(fatbin.ptx_for(&limits, &self.manifest.added_ptx)?), fatbin))
            })
            .ok_or_else(|| unsupported("kernels in a prebuilt object with no uncompressed PTX".into()))?;
        let mut ptx = ptx::Module::parse(&text, |path, line| self.files.locate(path, line))
            .map_err(|error| unsupported(error.to_string()))?;
        if let Some(registers) = self.manifest.most_registers {
            limit_registers(&mut ptx, registers);
        }
        fatbin.remove_ptx(&self.manifest.added_ptx);
        let module = Module {
            ptx: Arc::new(ptx),
            images: fatbin.images().collect(),
            fatbin: Some(fatbin.to_bytes()),
            kernels: mem::take(&mut file.kernels),
            variables: mem::take(&mut file.variables),
        };
        let addresses = self.session.load(&module)?;
        for variable in module.variables.iter().filter(|variable| !variable.managed) {
            // SAFETY: nvcc registers a variable under the address of its placeholder.
            unsafe { self.placeholders.add(variable) };
            let placeholder = self.stacks.objects(&self.files).and_then(|objects| objects.at(variable.handle.0, 0));
            if let Some(element) = placeholder.and_then(|placeholder| placeholder.variable?.element) {
                self.session.buffers.set_element(variable.handle, element);
            }
        }
        Ok(module.variables.into_iter().zip(addresses).collect())
    }
}

/// Writes `-maxrregcount` into the PTX, which a GPU compiles afresh. A kernel's own bounds take precedence.
fn limit_registers(module: &mut ptx::Module, registers: u32) {
    let is_bound = |directive: &ptx::Directive| matches!(&*directive.name, "maxnreg" | "maxntid" | "reqntid");
    for kernel in module.functions.iter_mut().filter(|each| each.entry && !each.directives.iter().any(is_bound)) {
        kernel.directives.push(ptx::Directive { name: "maxnreg".into(), values: vec![registers] });
    }
}
