//! Makes a module known to the runtime, as the code that nvcc adds to a program does.

use std::ffi::{CString, c_char};

use super::cudart::{Functions, status};
use crate::evidence::{Address, CudaError};
use crate::fatbin::Wrapper;
use crate::runtime::Variable;

/// A registered module. It owns all that the runtime keeps pointers to.
pub(super) struct Registration {
    functions: &'static Functions,
    handle: u64,
    wrapper: Box<Wrapper>,
    _image: Vec<u64>,
    names: Vec<CString>,
    /// For each variable, where the runtime writes its address if it is managed.
    managed: Box<[u64]>,
}

impl Registration {
    /// Registers `image`, which is PTX or a fat binary. It is compiled on first use.
    pub fn new(
        functions: &'static Functions,
        image: &[u8],
        kernels: &[(String, Address)],
        variables: &[Variable],
    ) -> Self {
        // A fat binary must be aligned, and text must end in a zero.
        let mut words = vec![0_u64; image.len() / 8 + 1];
        bytemuck::cast_slice_mut(&mut words)[..image.len()].copy_from_slice(image);
        let wrapper = Box::new(Wrapper::new(words.as_ptr() as usize));
        let managed = vec![0; variables.len()].into();
        let mut this = Self { functions, handle: 0, wrapper, _image: words, names: Vec::new(), managed };
        // SAFETY: the wrapper, the image, the names and the managed slots are on the heap, and stay
        // there until the module is unregistered. Host addresses are only used as keys.
        unsafe {
            this.handle = (functions.__cudaRegisterFatBinary)((&raw const *this.wrapper).cast());
            for (symbol, function) in kernels {
                let name = this.keep(symbol);
                (functions.__cudaRegisterFunction)(this.handle, function.0, name, name, -1, 0, 0, 0, 0, 0);
            }
            for (index, variable) in variables.iter().enumerate() {
                let name = this.keep(&variable.symbol);
                let (register, key) = match variable.managed {
                    true => (functions.__cudaRegisterManagedVar, &raw mut this.managed[index] as u64),
                    false => (functions.__cudaRegisterVar, variable.handle.0),
                };
                register(this.handle, key, name, name, 0, variable.size, variable.constant.into(), 0);
            }
            (functions.__cudaRegisterFatBinaryEnd)(this.handle);
        }
        this
    }

    fn keep(&mut self, name: &str) -> *const c_char {
        self.names.push(CString::new(name).unwrap_or_default());
        self.names[self.names.len() - 1].as_ptr()
    }

    /// Compiles the module, and says where each of its `variables` lies. Sets the last error if it fails.
    pub fn locate(&self, variables: &[Variable]) -> Result<Vec<Address>, CudaError> {
        let place = |(variable, slot): (&Variable, &u64)| {
            let mut address = 0;
            // SAFETY: the runtime fills `address`, or else the slot, which is read afresh.
            unsafe {
                if variable.managed {
                    (self.functions.__cudaInitModule)(self.handle);
                    address = std::ptr::read_volatile(slot);
                } else {
                    status((self.functions.cudaGetSymbolAddress)(&mut address, variable.handle.0))?;
                }
            }
            if address == 0 { Err(CudaError::INVALID_SYMBOL) } else { Ok(Address(address)) }
        };
        variables.iter().zip(&self.managed).map(place).collect()
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the handle is the runtime's, and is not used again.
        unsafe { (self.functions.__cudaUnregisterFatBinary)(self.handle) };
    }
}
