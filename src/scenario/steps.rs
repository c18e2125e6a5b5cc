//! The host's steps: a closed list of CUDA calls, each written as it is in C++.

use super::assignment::HostAssignment;
use super::data::Data;
use super::formula::Formula;
use super::kernels::{Kernels, ParameterType};
use super::tokens::Tokens;
use crate::evidence::{Dim3, Direction, Memory, Shape};

/// The most bytes that one step allocates.
const LARGEST_ALLOCATION: u64 = 16 << 20;

const CALLS: &str = "a launch, an assignment, `cudaMalloc`, `cudaMallocManaged`, `cudaMemcpy`, `cudaMemset`, \
    `cudaMemcpyToSymbol`, `cudaMemcpyFromSymbol`, `cudaDeviceSynchronize`, `cudaGetLastError` or `cudaFree`";

/// One statement of `main`.
#[derive(Clone, Debug)]
pub(super) struct Step {
    /// The C++, without its semicolon.
    pub text: String,
    /// Whether it stands in `CHECK`, so that an error ends the program.
    pub checked: bool,
    pub action: Action,
}

/// What a step does.
#[derive(Clone, Debug)]
pub(super) enum Action {
    /// Calls the runtime function of this name.
    Call(&'static str, Call),
    Assign(HostAssignment),
}

/// What a call asks for. The host bytes that it names all lie inside their array.
#[derive(Clone, Debug)]
pub(super) enum Call {
    Allocate {
        array: usize,
        memory: Memory,
        size: u64,
    },
    Free(Pointer),
    Copy {
        to: Pointer,
        from: Pointer,
        size: u64,
        direction: Direction,
    },
    Set {
        to: Pointer,
        byte: u8,
        size: u64,
    },
    CopySymbol {
        symbol: Symbol,
        other: Pointer,
        size: u64,
        to_symbol: bool,
    },
    /// `kernel` is an index into [`Kernels::entries`].
    Launch {
        kernel: usize,
        shape: Shape,
        arguments: Vec<Argument>,
    },
    Synchronize,
    LastError,
}

/// `offset` bytes into one of [`Data::arrays`], on the host or on the device.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pointer {
    pub array: usize,
    pub on_device: bool,
    pub offset: u64,
}

/// What a symbol call is given.
#[derive(Clone, Copy, Debug)]
pub(super) enum Symbol {
    /// An index into [`Kernels::variables`].
    Variable(usize),
    /// `&variable` or `"variable"`, which C++ passes as the address of something else.
    Other,
}

/// What a kernel is given.
#[derive(Clone, Debug)]
pub(super) enum Argument {
    Pointer(Pointer),
    Bytes(Vec<u8>),
}

/// Reads steps, knowing the names that they may use.
pub(super) struct Reader<'a> {
    pub data: &'a Data,
    pub kernels: &'a Kernels,
}

impl Reader<'_> {
    pub fn step(&self, text: &str) -> Result<Step, String> {
        let text = text.trim_end_matches([';', ' ']);
        Tokens::parse(text, |tokens| {
            if HostAssignment::starts_with(tokens.peek(), self.data) {
                let action = Action::Assign(HostAssignment::parse(tokens, self.data)?);
                return Ok(Step { text: text.into(), checked: false, action });
            }
            let checked = tokens.accept("CHECK");
            let (api, call) = if checked {
                tokens.expect("(")?;
                tokens.until(")", |tokens| self.call(tokens))?
            } else {
                self.call(tokens)?
            };
            if checked && matches!(call, Call::Launch { .. }) {
                return Err("a launch returns nothing to check; follow it with `CHECK(cudaGetLastError())`".into());
            }
            Ok(Step { text: text.into(), checked, action: Action::Call(api, call) })
        })
    }

    fn call(&self, tokens: &mut Tokens) -> Result<(&'static str, Call), String> {
        type Arguments<'a> = fn(&Reader<'a>, &mut Tokens) -> Result<Call, String>;
        let functions: [(&str, Arguments); 9] = [
            ("cudaMalloc", |reader, tokens| reader.allocate(Memory::Device, tokens)),
            ("cudaMallocManaged", |reader, tokens| reader.allocate(Memory::Managed, tokens)),
            ("cudaMemcpy", Self::copy),
            ("cudaMemset", Self::set),
            ("cudaMemcpyToSymbol", Self::copy_to_symbol),
            ("cudaMemcpyFromSymbol", Self::copy_from_symbol),
            ("cudaDeviceSynchronize", |_, _| Ok(Call::Synchronize)),
            ("cudaGetLastError", |_, _| Ok(Call::LastError)),
            ("cudaFree", |reader, tokens| reader.untyped(tokens).map(Call::Free)),
        ];
        let name = tokens.take();
        if tokens.accept("<<<") {
            return Ok(("cudaLaunchKernel", self.launch(name, tokens)?));
        }
        let (api, arguments) = (functions.into_iter().find(|function| function.0 == name))
            .ok_or_else(|| format!("`{name}` is not a step; a step is {CALLS}"))?;
        tokens.expect("(")?;
        Ok((api, tokens.until(")", |tokens| arguments(self, tokens))?))
    }

    fn allocate(&self, memory: Memory, tokens: &mut Tokens) -> Result<Call, String> {
        let is_cast = tokens.accept_all("(void **)");
        let bracketed = tokens.accept("(") || !is_cast && tokens.accept_all("reinterpret_cast<void **>(");
        tokens.expect("&")?;
        let array = tokens.choose("a buffer's name after `d_`", |name| self.data.on_device(name))?;
        if bracketed {
            tokens.expect(")")?;
        }
        tokens.expect(",")?;
        match self.size(tokens, &[])? {
            size @ ..=LARGEST_ALLOCATION => Ok(Call::Allocate { array, memory, size }),
            size => Err(format!("{size} bytes is past the limit of {LARGEST_ALLOCATION} for one allocation")),
        }
    }

    fn copy(&self, tokens: &mut Tokens) -> Result<Call, String> {
        let to = tokens.until(",", |tokens| self.untyped(tokens))?;
        let from = tokens.until(",", |tokens| self.source(tokens))?;
        let size = tokens.until(",", |tokens| self.size(tokens, &[to, from]))?;
        let directions = [Direction::HostToDevice, Direction::DeviceToHost, Direction::DeviceToDevice];
        let wanted = format!("`{}`, `{}` or `{}`", directions[0], directions[1], directions[2]);
        let direction = tokens.choose(&wanted, |name| directions.into_iter().find(|one| one.to_string() == name))?;
        if !to.on_device && !from.on_device {
            return Err("a copy needs a device pointer on at least one side".into());
        }
        Ok(Call::Copy { to, from, size, direction })
    }

    fn set(&self, tokens: &mut Tokens) -> Result<Call, String> {
        let to = tokens.until(",", |tokens| self.untyped(tokens))?;
        let value: i32 = tokens.until(",", |tokens| self.whole(tokens))?;
        Ok(Call::Set { to, byte: value as u8, size: self.size(tokens, &[to])? })
    }

    fn copy_to_symbol(&self, tokens: &mut Tokens) -> Result<Call, String> {
        let symbol = tokens.until(",", |tokens| self.symbol(tokens))?;
        let other = tokens.until(",", |tokens| self.source(tokens))?;
        Ok(Call::CopySymbol { symbol, other, size: self.size(tokens, &[other])?, to_symbol: true })
    }

    fn copy_from_symbol(&self, tokens: &mut Tokens) -> Result<Call, String> {
        let other = tokens.until(",", |tokens| self.untyped(tokens))?;
        let symbol = tokens.until(",", |tokens| self.symbol(tokens))?;
        Ok(Call::CopySymbol { symbol, other, size: self.size(tokens, &[other])?, to_symbol: false })
    }

    fn launch(&self, name: &str, tokens: &mut Tokens) -> Result<Call, String> {
        let kernel = self.kernels.entry(name)?;
        let grid = tokens.until(",", |tokens| self.dim3(tokens))?;
        let block = self.dim3(tokens)?;
        let shared = if tokens.accept(",") { self.whole(tokens)? } else { 0 };
        tokens.expect(">>>")?;
        tokens.expect("(")?;
        let entry = &self.kernels.entries[kernel];
        let mut arguments = Vec::new();
        let mut read = || {
            for parameter in &entry.parameters {
                if !arguments.is_empty() {
                    tokens.expect(",")?;
                }
                arguments.push(self.argument(parameter, tokens)?);
            }
            tokens.expect(")")
        };
        read().map_err(|problem| format!("{problem}; the kernel is `{}`", entry.signature))?;
        Ok(Call::Launch { kernel, shape: Shape { grid, block, shared, cooperative: false }, arguments })
    }

    fn argument(&self, parameter: &ParameterType, tokens: &mut Tokens) -> Result<Argument, String> {
        match *parameter {
            ParameterType::Pointer(wanted) => {
                let pointer = self.pointer(tokens)?;
                let array = &self.data.arrays[pointer.array];
                if wanted.is_some_and(|wanted| wanted != array.element) {
                    return Err(format!("`{}` holds `{}`, which does not fit here", array.name, array.element));
                }
                Ok(Argument::Pointer(pointer))
            }
            ParameterType::Number(element) => {
                let mut bytes = Vec::new();
                element.encode(Formula::constant(tokens, self.data)?.stored_in(element)?, &mut bytes);
                Ok(Argument::Bytes(bytes))
            }
            ParameterType::Long => Ok(Argument::Bytes(self.whole::<i64>(tokens)?.to_le_bytes().into())),
            ParameterType::Other(ref name) => Err(format!("a step cannot pass `{name}`")),
        }
    }

    fn dim3(&self, tokens: &mut Tokens) -> Result<Dim3, String> {
        if !tokens.accept("dim3") {
            return Ok(Dim3([self.whole(tokens)?, 1, 1]));
        }
        tokens.expect("(")?;
        let mut sides = [self.whole(tokens)?, 1, 1];
        for side in &mut sides[1..] {
            if tokens.accept(",") {
                *side = self.whole(tokens)?;
            }
        }
        tokens.expect(")").map(|()| Dim3(sides))
    }

    /// A pointer where a call takes a `void *`.
    fn untyped(&self, tokens: &mut Tokens) -> Result<Pointer, String> {
        if tokens.accept_all("(void *)") { self.cast_operand(tokens) } else { self.pointer(tokens) }
    }

    /// A pointer where a call takes a `const void *`.
    fn source(&self, tokens: &mut Tokens) -> Result<Pointer, String> {
        if tokens.accept_all("(const void *)") { self.cast_operand(tokens) } else { self.untyped(tokens) }
    }

    fn cast_operand(&self, tokens: &mut Tokens) -> Result<Pointer, String> {
        if tokens.accept("(") {
            return tokens.until(")", |tokens| self.pointer(tokens));
        }
        let pointer = self.pointer(tokens)?;
        (pointer.offset == 0)
            .then_some(pointer)
            .ok_or_else(|| "a cast comes before `+`; put the sum in brackets".into())
    }

    /// `array`, `&variable` or `d_name`, and perhaps `+ elements`.
    fn pointer(&self, tokens: &mut Tokens) -> Result<Pointer, String> {
        let address_of = tokens.accept("&");
        let (array, on_device) = tokens.choose("a buffer's name, alone or after `d_`", |name| self.data.array(name))?;
        let named = &self.data.arrays[array];
        match (address_of, !on_device && named.length.is_none()) {
            (false, true) => return Err(format!("`{0}` is one value, so its address is `&{0}`", named.name)),
            (true, false) => return Err("this is a pointer already, and needs no `&`".into()),
            _ => {}
        }
        let elements: u64 = if tokens.accept("+") { self.whole(tokens)? } else { 0 };
        Ok(Pointer { array, on_device, offset: elements * named.element.size() as u64 })
    }

    fn symbol(&self, tokens: &mut Tokens) -> Result<Symbol, String> {
        let variable = |tokens: &mut Tokens| {
            tokens.choose("a `__device__` or `__constant__` variable", |name| self.kernels.variable(name))
        };
        if tokens.accept("&") {
            variable(tokens).map(|_| Symbol::Other)
        } else if tokens.accept("\"") {
            tokens.until("\"", variable).map(|_| Symbol::Other)
        } else {
            variable(tokens).map(Symbol::Variable)
        }
    }

    /// A number of bytes, which the host arrays among `pointers` must have room for.
    fn size(&self, tokens: &mut Tokens, pointers: &[Pointer]) -> Result<u64, String> {
        let size = self.whole(tokens)?;
        for pointer in pointers.iter().filter(|pointer| !pointer.on_device) {
            let array = &self.data.arrays[pointer.array];
            if pointer.offset + size > array.bytes() as u64 {
                return Err(format!("this runs past the {} bytes of `{}` on the host", array.bytes(), array.name));
            }
        }
        Ok(size)
    }

    fn whole<T: TryFrom<i64>>(&self, tokens: &mut Tokens) -> Result<T, String> {
        Formula::constant(tokens, self.data)?.whole()
    }
}
