use std::process::ExitCode;

use serde::Serialize;

use super::Error;
use super::output::{self, TextOrJson};
use crate::gpu::{Facts, Unusable};
use crate::report::page::{Block, Entry, Table, Tone};
use crate::toolkit::{self, Compiler, Gpu, Inventory, Misfit, RuntimeLibrary};

/// See whether the GPU, the driver and the compiler fit together
#[derive(clap::Args)]
pub(super) struct Args {
    /// The form of the answer
    #[arg(long, value_enum, default_value_t)]
    format: TextOrJson,
}

#[derive(Serialize)]
struct DoctorReport {
    schema: u32,
    #[serde(flatten)]
    inventory: Inventory,
    /// The flag to build with.
    arch: Option<String>,
    /// Why parts are missing.
    notes: Vec<String>,
    misfits: Vec<Misfit>,
}

pub(super) fn run(args: &Args) -> Result<ExitCode, Error> {
    let examination = DoctorReport::make();
    match args.format {
        TextOrJson::Text => output::show(&examination.page())?,
        TextOrJson::Json => output::print(|out| writeln!(out, "{}", serde_json::to_string_pretty(&examination)?))?,
    }
    Ok(ExitCode::from(u8::from(!examination.misfits.is_empty())))
}

impl DoctorReport {
    fn make() -> Self {
        let (facts, nvcc) = (Facts::query(), Compiler::inspect());
        let cudart = facts.clone().and_then(|facts| facts.runtime());
        let too_old =
            cudart.as_ref().err().filter(|why| matches!(why, Unusable::OldDriver(_) | Unusable::OldDevice(_)));
        let too_old = too_old.map(|why| Misfit {
            problem: format!("To run on this GPU: {why}."),
            fix: "Update it, or use the simulator.".into(),
        });
        let no_gpu = cudart.as_ref().err().map(|why| format!("Kernels will run on the simulator: {why}."));
        let no_nvcc =
            nvcc.as_ref().err().map(|why| format!("Only your own programs and kernels need a compiler: {why}."));
        let inventory = Inventory {
            gpu: facts.ok().map(|Facts { name, driver, memory, limits, .. }| Gpu {
                name,
                architecture: limits.architecture,
                memory,
                driver,
            }),
            runtime: cudart.ok().map(|cudart| RuntimeLibrary { path: cudart.path().into(), version: cudart.version() }),
            nvcc: nvcc.ok(),
            host_compiler: toolkit::host_compiler(),
        };
        Self {
            schema: 1,
            arch: inventory.architecture_flag(),
            notes: no_gpu.into_iter().chain(no_nvcc).collect(),
            misfits: too_old.into_iter().chain(inventory.misfits()).collect(),
            inventory,
        }
    }

    fn page(&self) -> Vec<Block<'static>> {
        let Inventory { gpu, runtime, nvcc, host_compiler } = &self.inventory;
        let parts = [
            ("GPU", gpu.as_ref().map(|gpu| format!("{}, sm_{}, {} MiB", gpu.name, gpu.architecture, gpu.memory >> 20))),
            ("driver", gpu.as_ref().map(|gpu| format!("supports CUDA {}", gpu.driver))),
            ("runtime", runtime.as_ref().map(|library| format!("{}, {}", library.version, library.path.display()))),
            ("nvcc", nvcc.as_ref().map(|nvcc| format!("{}, {}", nvcc.version, nvcc.path.display()))),
            ("host compiler", host_compiler.clone()),
        ];
        let rows =
            parts.map(|(part, found)| vec![Entry::from(part), Entry::from(found.unwrap_or("none in use".into()))]);
        let mut page = vec![Block::Table(Table::new(["part", "found"], rows))];
        page.extend(self.notes.iter().cloned().map(Block::Prose));
        page.extend(
            self.misfits
                .iter()
                .map(|Misfit { problem, fix }| Block::Outcome(Tone::Bad, "misfit", format!("{problem} {fix}"))),
        );
        let advice = self.arch.as_ref().map(|flag| format!("Build with `nvcc {flag}`."));
        if self.misfits.is_empty() {
            let text = format!("Nothing that is installed conflicts. {}", advice.unwrap_or_default());
            page.push(Block::Outcome(Tone::Good, "fits", text.trim_end().into()));
        } else {
            page.extend(advice.map(Block::Prose));
        }
        page
    }
}
