//! The tables that set `pitfalls` beside compute-sanitizer. Only one process uses the GPU at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;
use std::thread;
use std::time::Duration;

use crate::bench::Workload::{self, Shape, Templates, Tuned, Untuned};
use crate::bench::{Bench, Error, SHARING, judged};
use crate::markdown::{seconds, table};
use crate::process::{Measured, measure};

/// A row for each shape of program.
const PEER: [Workload; 16] = [
    Tuned("add", 1024),
    Tuned("reduce", 16_777_216),
    Tuned("matmul", 4096),
    Tuned("launches", 10_000),
    Templates(16_777_216),
    Shape("timing-loop", 512),
    Shape("scan-sweep", 262_144),
    Shape("big-shared", 2048),
    Shape("narrow-shared", 4096),
    Shape("byte-histogram", 33_554_432),
    Shape("bitonic", 1_048_576),
    Shape("row-per-thread", 4096),
    Shape("churn", 10_000),
    Shape("many-buffers", 20_000),
    Shape("many-streams", 10_000),
    Untuned("distinct", 1_048_576),
];

const MORE: [Workload; 9] = [
    Tuned("add", 67_108_864),
    Tuned("reduce", 268_435_456),
    Tuned("matmul", 1024),
    Tuned("blur", 2048),
    Tuned("blur", 8192),
    Tuned("scatter", 16_777_216),
    Untuned("transpose", 8192),
    Untuned("nbody", 65_536),
    Untuned("sort", 16_777_216),
];

/// One for each source file of those rows.
const EDIT: [Workload; 4] =
    [Tuned("add", 1024), Shape("bitonic", 1_048_576), Templates(16_777_216), Untuned("distinct", 1_048_576)];

/// Builds of the benchmark's files for one GPU, by both sides.
struct Builds<'b> {
    bench: &'b Bench,
    architecture: String,
    /// How long nvcc took over each file.
    nvcc: BTreeMap<&'static str, f64>,
}

pub fn print_tables(bench: &Bench, architecture: u32) -> Result<(), Error> {
    let tables: [(&str, &[Workload]); 4] =
        [("gpu/edit", &EDIT), ("gpu/peer", &PEER), ("gpu/sharing", &SHARING), ("gpu/more", &MORE)];
    let rows =
        tables.iter().flat_map(|&(name, rows)| rows.iter().filter(move |row| bench.wants(&format!("{name}/{row}"))));
    let stems: BTreeSet<_> = rows.map(|row| row.parts().0).collect();
    let mut builds = Builds { bench, architecture: format!("-arch=sm_{architecture}"), nvcc: BTreeMap::new() };
    // Each of these takes one core, and no GPU.
    builds.nvcc = thread::scope(|scope| {
        let builds = &builds;
        let running: Vec<_> =
            stems.into_iter().map(|stem| scope.spawn(move || Ok((stem, builds.compile(stem)?)))).collect();
        running.into_iter().map(|thread| thread.join().expect("timing does not panic")).collect::<Result<_, Error>>()
    })?;
    builds.edit_table(tables[0])?;
    tables[1..].iter().try_for_each(|&rows| builds.run_table(rows))
}

/// How many times faster ours is, in bold if it is slower.
fn ratio(times: f64) -> String {
    if times < 1.0 { format!("**{times:.2}**") } else { format!("{times:.2}") }
}

impl Builds<'_> {
    fn compile(&self, stem: &str) -> Result<f64, Error> {
        let toolkit = &self.bench.toolkit;
        let libraries = toolkit.library_folders().into_iter().map(|folder| format!("-L{}", folder.display()));
        let flags = ["-O2", &self.architecture, "-lineinfo", "-o", stem, &format!("{stem}.cu")];
        Ok(self.bench.time(self.bench.command(&toolkit.nvcc).args(flags).args(libraries))?.seconds)
    }

    /// Runs nvcc's build of a workload, under a tool of compute-sanitizer's if one is named.
    fn theirs(&self, workload: Workload, tool: Option<&str>) -> Result<Measured, Error> {
        let (bench, (stem, name, size)) = (self.bench, workload.parts());
        let program = bench.folder.path().join(stem);
        let beside_nvcc = bench.toolkit.nvcc.with_file_name("compute-sanitizer");
        let sanitizer = which::which("compute-sanitizer").unwrap_or(beside_nvcc);
        let mut command = bench.command(if tool.is_some() { &sanitizer } else { &program });
        tool.inspect(|tool| _ = command.args(["--tool", tool]).arg(&program));
        bench.time_peer(command.args([name, &size.to_string()]))
    }

    fn checking(&self, workload: Workload) -> Command {
        self.bench.checking("gpu", workload, &["-O2", &self.architecture])
    }

    /// A check that has to build the program, unless that has been done. The driver's cache is empty.
    fn build_and_check(&self, workload: Workload) -> Result<Measured, Error> {
        let cache = tempfile::tempdir()?;
        let measured = self.bench.time(self.checking(workload).env("CUDA_CACHE_PATH", cache.path()))?;
        std::fs::write(self.bench.folder.path().join(workload.parts().0).with_extension("built"), "")?;
        judged(measured, &[]).map_err(|stdout| Error::Unexpected(workload.to_string(), stdout))
    }

    /// The first check of a program that has been built, with the driver's cache empty, and then a second.
    fn first_and_again(&self, workload: Workload) -> Result<[Measured; 2], Error> {
        if !self.bench.folder.path().join(workload.parts().0).with_extension("built").exists() {
            self.build_and_check(workload.warm_up())?;
        }
        let (cache, cutoff) = (tempfile::tempdir()?, Duration::from_secs(self.bench.options.cutoff));
        let check = || match measure(self.checking(workload).env("CUDA_CACHE_PATH", cache.path()), cutoff)? {
            measured if measured.cut_off => Ok(measured),
            measured => judged(measured, &[]).map_err(|stdout| Error::Unexpected(workload.to_string(), stdout)),
        };
        Ok([check()?, check()?])
    }

    fn edit_table(&self, (name, rows): (&str, &[Workload])) -> Result<(), Error> {
        table(self.bench, name, "pitfalls | nvcc | memcheck | than both", rows, |&workload| {
            let (ours, nvcc) = (self.build_and_check(workload)?, self.nvcc[workload.parts().0]);
            let memcheck = self.theirs(workload, Some("memcheck"))?;
            let times = (nvcc + memcheck.seconds) / ours.seconds;
            Ok(format!("{} | {nvcc:.2} s | {} | {}", seconds(&ours), seconds(&memcheck), ratio(times)))
        })
    }

    fn run_table(&self, (name, rows): (&str, &[Workload])) -> Result<(), Error> {
        let (tools, mut ratios) = (&self.bench.options.tools, Vec::new());
        let header =
            format!("plain | first | again | {} | first, than all | again, than {}", tools.join(" | "), tools[0]);
        table(self.bench, name, &header, rows, |&workload| {
            let (plain, [first, again]) = (self.theirs(workload, None)?, self.first_and_again(workload)?);
            let theirs = tools.iter().map(|tool| self.theirs(workload, Some(tool))).collect::<Result<Vec<_>, _>>()?;
            let all = theirs.iter().map(|each| each.seconds).sum::<f64>() / first.seconds;
            let one = theirs[0].seconds / again.seconds;
            ratios.push([all, one]);
            let times: Vec<_> = [&plain, &first, &again].into_iter().chain(&theirs).map(seconds).collect();
            Ok(format!("{} | {} | {}", times.join(" | "), ratio(all), ratio(one)))
        })?;
        if !ratios.is_empty() {
            let mean = |column: usize| ratios.iter().map(|row| row[column].ln()).sum::<f64>() / ratios.len() as f64;
            let [all, one] = [0, 1].map(|column| ratio(mean(column).exp()));
            println!("| geometric mean | | | |{} {all} | {one} |", " |".repeat(tools.len()));
            println!("\nA run was stopped at {} s, and counted as that long.", self.bench.options.cutoff);
        }
        Ok(())
    }
}
