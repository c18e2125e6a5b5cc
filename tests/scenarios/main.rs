mod ptx;
#[path = "../support/mod.rs"]
mod support;
fn main() -> std::process::ExitCode {
    pitfalls::harness::main(|| Ok(ptx::trials()))
}
