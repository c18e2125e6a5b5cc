//! The `pitfalls` command.

fn main() -> std::process::ExitCode {
    pitfalls::cli::main()
}
