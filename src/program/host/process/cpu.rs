//! What depends on the processor. Only on x86-64 can a single instruction be stepped over.

pub use implementation::*;

#[cfg(target_arch = "x86_64")]
mod implementation {
    use libc::{REG_EFL, REG_ERR, REG_RIP, REG_RSP, ucontext_t};

    /// DWARF's numbers for the registers that a call leaves as they are, and for the stack pointer.
    pub const PRESERVED_REGISTERS: [u16; 6] = [3, 6, 12, 13, 14, 15];
    pub const STACK_POINTER: Option<u16> = Some(7);

    const TRAP_FLAG: i64 = 1 << 8;
    const WRITE_FAULT: i64 = 1 << 1;

    /// The addresses of the interrupted instruction and of the top of its stack.
    pub fn position(context: &ucontext_t) -> Option<(usize, usize)> {
        let registers = &context.uc_mcontext.gregs;
        Some((registers[REG_RIP as usize] as usize, registers[REG_RSP as usize] as usize))
    }

    /// Whether the access that faulted is known to be a write.
    pub fn was_write(context: &ucontext_t) -> bool {
        context.uc_mcontext.gregs[REG_ERR as usize] & WRITE_FAULT != 0
    }

    /// How many bytes the access that faulted takes, at most. It must be of data, and not of the instruction itself.
    pub fn access_size(context: &ucontext_t) -> u64 {
        const LONGEST_INSTRUCTION: usize = 15;
        const WIDEST_ACCESS: u64 = 64;
        // SAFETY: the processor has just fetched this instruction, and the decoder reads no further than its end.
        let code = unsafe {
            std::slice::from_raw_parts(context.uc_mcontext.gregs[REG_RIP as usize] as _, LONGEST_INSTRUCTION)
        };
        let instruction = yaxpeax_x86::long_mode::InstDecoder::default().decode_slice(code).ok();
        instruction.and_then(|it| it.mem_size()?.bytes_size()).map_or(WIDEST_ACCESS, u64::from)
    }

    /// Turns on, or off, a SIGTRAP after each instruction. Returns whether it was on.
    pub fn set_stepping(context: &mut ucontext_t, on: bool) -> bool {
        let flags = &mut context.uc_mcontext.gregs[REG_EFL as usize];
        let before = std::mem::replace(flags, if on { *flags | TRAP_FLAG } else { *flags & !TRAP_FLAG });
        before & TRAP_FLAG != 0
    }

    /// Calls `function` as if nothing had called this. A C++ exception that it lets escape then finds
    /// no handler, as in a program of its own, rather than the one around Rust's `main`.
    pub fn as_outermost<T>(function: extern "C" fn(&mut T) -> !, argument: &mut T) -> ! {
        // SAFETY: an ordinary call, by the C convention, of a function that does not return.
        unsafe {
            std::arch::asm!(
                ".cfi_remember_state", ".cfi_undefined rip", "call {}", "ud2", ".cfi_restore_state",
                in(reg) function, in("rdi") argument, options(noreturn),
            )
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod implementation {
    use libc::ucontext_t;

    pub const PRESERVED_REGISTERS: [u16; 0] = [];
    pub const STACK_POINTER: Option<u16> = None;

    pub fn position(_: &ucontext_t) -> Option<(usize, usize)> {
        None
    }

    pub fn was_write(_: &ucontext_t) -> bool {
        false
    }

    pub fn access_size(_: &ucontext_t) -> u64 {
        1
    }

    pub fn set_stepping(_: &mut ucontext_t, _: bool) -> bool {
        false
    }

    pub fn as_outermost<T>(function: extern "C" fn(&mut T) -> !, argument: &mut T) -> ! {
        function(argument)
    }
}
