//! The `pitfalls` command.

/// `check` runs a user's program in this process. With a heap of our own, one that overruns its
/// `malloc` blocks spoils nothing of ours, and its findings can be reported from a signal's handler.
#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// C's allocator, which the program under `check` must use through us, so that the sizes of its blocks are known.
#[cfg(target_os = "linux")]
mod allocator {
    use std::ffi::{c_int, c_void};

    use pitfalls::program::heap;

    macro_rules! replace {
        ($($name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?;)*) => {$(
            #[unsafe(no_mangle)]
            #[allow(unused_unsafe)]
            unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
                // SAFETY: the arguments are those of C's function of the same name.
                unsafe { heap::$name($($parameter),*) }
            }
        )*};
    }

    replace! {
        malloc(size: usize) -> *mut c_void;
        calloc(count: usize, size: usize) -> *mut c_void;
        realloc(block: *mut c_void, size: usize) -> *mut c_void;
        aligned_alloc(alignment: usize, size: usize) -> *mut c_void;
        posix_memalign(out: &mut *mut c_void, alignment: usize, size: usize) -> c_int;
        free(block: *mut c_void);
    }
}

fn main() -> std::process::ExitCode {
    pitfalls::cli::main()
}
