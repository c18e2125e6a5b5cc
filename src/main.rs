//! The `pitfalls` command.

/// `check` runs a user's program in this process. With a heap of our own, one that overruns its
/// `malloc` blocks spoils nothing of ours, and its findings can be reported from a signal's handler.
#[cfg(target_os = "linux")]
#[global_allocator]
static HEAP: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pitfalls::cli::main()
}
