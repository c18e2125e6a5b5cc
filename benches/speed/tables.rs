//! The tables, each printed a row at a time.

use std::fmt::Display;
use std::thread;

use pitfalls::gpu::Facts;
use serde_json::Value;

use crate::bench::Workload::{self, Tuned, Untuned};
use crate::bench::{Bench, Error};
use crate::process::Measured;

const ON_GPU: [Workload; 10] = [
    Tuned("add", 1024),
    Tuned("add", 67_108_864),
    Tuned("reduce", 16_777_216),
    Tuned("reduce", 268_435_456),
    Tuned("matmul", 1024),
    Tuned("matmul", 4096),
    Tuned("blur", 2048),
    Tuned("blur", 8192),
    Tuned("scatter", 16_777_216),
    Tuned("launches", 10_000),
];
const UNTUNED: [Workload; 3] = [Untuned("transpose", 8192), Untuned("nbody", 65_536), Untuned("sort", 16_777_216)];

/// A name, a size, and the size that is about a tenth of the work.
const ON_SIMULATOR: [(&str, u64, u64); 6] = [
    ("add", 16_777_216, 1_677_824),
    ("reduce", 16_777_216, 1_677_824),
    ("matmul", 512, 240),
    ("blur", 1024, 320),
    ("scatter", 16_777_216, 1_677_824),
    ("launches", 10_000, 1000),
];

/// Each planted mistake, and the modes that can stand for it. An element that a later step reads
/// is uninitialised before it is output.
const PLANTS: [(&str, &[&str]); 3] = [
    ("RACE", &["global-race"]),
    ("STRAY", &["out-of-bounds"]),
    ("UNWRITTEN", &["unwritten-output", "uninitialized-read"]),
];

pub fn print_all(bench: &Bench) -> Result<(), Error> {
    let gpu = Facts::query().map(|gpu| format!("{} with a CUDA {} driver", gpu.name, gpu.driver));
    println!("{} cores, and {}.", thread::available_parallelism()?, gpu.as_deref().unwrap_or("no GPU"));
    if gpu.is_ok() {
        beside_sanitizer(bench, "gpu/peer", &ON_GPU)?;
        beside_sanitizer(bench, "gpu/untuned", &UNTUNED)?;
        planted(bench, "gpu", &[ON_GPU[1], ON_GPU[3], ON_GPU[5], ON_GPU[7], ON_GPU[8], ON_GPU[9]])?;
        contended(bench, "gpu", 1 << 30)?;
        catalogue(bench, "gpu")?;
    }
    cache(bench)?;
    beside_oclgrind(bench)?;
    scaling(bench)?;
    memory(bench)?;
    planted(bench, "sim", &ON_SIMULATOR.map(|(name, size, _)| Tuned(name, size)))?;
    contended(bench, "sim", 1 << 26)?;
    untuned_and_html(bench)?;
    catalogue(bench, "sim")
}

/// Prints the rows that the filters ask for. `cells` gives those after the first.
fn table<R: Display>(
    bench: &Bench,
    name: &str,
    header: &str,
    rows: impl IntoIterator<Item = R>,
    mut cells: impl FnMut(R) -> Result<String, Error>,
) -> Result<(), Error> {
    for (index, row) in rows.into_iter().filter(|row| bench.wants(&format!("{name}/{row}"))).enumerate() {
        if index == 0 {
            println!("\n| {name} | {header} |\n|---|{}", "--:|".repeat(header.split('|').count()));
        }
        let label = row.to_string();
        println!("| {label} | {} |", cells(row)?);
    }
    Ok(())
}

fn seconds(measured: &Measured) -> String {
    format!("{}{:.2} s", if measured.cut_off { "over " } else { "" }, measured.seconds)
}

/// Two times, and how many times longer the first is.
fn compared(slow: &Measured, fast: &Measured) -> String {
    format!("{} | {} | {:.1}x", seconds(slow), seconds(fast), slow.seconds / fast.seconds)
}

fn beside_sanitizer(bench: &Bench, name: &str, workloads: &[Workload]) -> Result<(), Error> {
    let tools = &bench.options.tools;
    let sanitizer = which::which("compute-sanitizer").unwrap_or(bench.toolkit.nvcc.with_file_name("compute-sanitizer"));
    let header = format!("plain | pitfalls | {} | their sum / pitfalls | {} / pitfalls", tools.join(" | "), tools[0]);
    let mut ratios = Vec::new();
    table(bench, name, &header, workloads, |&workload| {
        let words = bench.native(workload)?;
        let plain = bench.time(bench.command(&words[0]).args(&words[1..]))?;
        let ours = bench.check("gpu", workload, "NONE", &[])?;
        let run = |tool: &String| bench.time_peer(bench.command(&sanitizer).args(["--tool", tool]).args(&words));
        let theirs: Result<Vec<_>, _> = match bench.options.concurrent {
            true => thread::scope(|scope| {
                let running: Vec<_> = tools.iter().map(|tool| scope.spawn(|| run(tool))).collect();
                running.into_iter().map(|thread| thread.join().expect("timing does not panic")).collect()
            }),
            false => tools.iter().map(run).collect(),
        };
        let theirs = theirs?;
        let [all, first] =
            [theirs.iter().map(|each| each.seconds).sum(), theirs[0].seconds].map(|time: f64| time / ours.seconds);
        ratios.push([all, first]);
        let times: Vec<_> = [&plain, &ours].into_iter().chain(&theirs).map(seconds).collect();
        Ok(format!("{} | {all:.1}x | {first:.2}x", times.join(" | ")))
    })?;
    if !ratios.is_empty() {
        let mean = |column: usize| (ratios.iter().map(|row| row[column].ln()).sum::<f64>() / ratios.len() as f64).exp();
        let manner = if bench.options.concurrent { "all at the same time" } else { "one at a time" };
        println!("| geometric mean | | |{} {:.1}x | {:.2}x |", " |".repeat(tools.len()), mean(0), mean(1));
        println!("\nThe peer's tools ran {manner}, and were cut off at {} s.", bench.options.cutoff);
    }
    Ok(())
}

/// Fails unless each mistake is found.
fn planted(bench: &Bench, device: &str, workloads: &[Workload]) -> Result<(), Error> {
    table(
        bench,
        &format!("{device}/planted"),
        "race found in | stray found in | unwritten found in",
        workloads,
        |&workload| {
            let times = PLANTS.iter().map(|(plant, modes)| Ok(seconds(&bench.check(device, workload, plant, modes)?)));
            Ok(times.collect::<Result<Vec<_>, Error>>()?.join(" | "))
        },
    )
}

fn contended(bench: &Bench, device: &str, accesses: u64) -> Result<(), Error> {
    table(
        bench,
        &format!("{device}/racing"),
        "every access races | none does | ratio",
        [Tuned("contend", accesses)],
        |workload| {
            let (race, modes) = PLANTS[0];
            Ok(compared(&bench.check(device, workload, race, modes)?, &bench.check(device, workload, "NONE", &[])?))
        },
    )
}

fn catalogue(bench: &Bench, device: &str) -> Result<(), Error> {
    table(bench, &format!("{device}/catalogue"), "one at a time | together | ratio", ["run --all"], |_| {
        let run = |what: &str| bench.time(&mut bench.pitfalls(&["run", what, "--device", device, "--format=json"]));
        let list = bench.time(&mut bench.pitfalls(&["list", "--format=json"]))?;
        let names: Value = serde_json::from_str(&list.stdout).unwrap_or_default();
        let names =
            names["scenarios"].as_array().into_iter().flatten().filter_map(|scenario| scenario["name"].as_str());
        // The first run fills the driver's cache of compiled PTX.
        let together = run("--all").and_then(|_| run("--all"))?;
        let apart = names.map(|name| Ok(run(name)?.seconds)).sum::<Result<f64, Error>>()?;
        Ok(compared(&Measured { seconds: apart, ..list }, &together))
    })
}

fn cache(bench: &Bench) -> Result<(), Error> {
    table(bench, "sim/cache", "first run | unchanged | ratio", [Tuned("add", 1024)], |workload| {
        // No other row spells the default this way.
        let check = || bench.check_once("sim", workload, "0", &[]);
        Ok(compared(&check()?, &check()?))
    })
}

fn beside_oclgrind(bench: &Bench) -> Result<(), Error> {
    table(bench, "sim/peer", "Oclgrind | pitfalls | ratio", [Tuned("matmul", 256)], |workload| {
        // A run this short varies by half, so the median of five is taken.
        let mut runs = (0..5).map(|_| bench.check("sim", workload, "NONE", &[])).collect::<Result<Vec<_>, _>>()?;
        runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let ours = runs.swap_remove(2);
        let Ok(oclgrind) = which::which("oclgrind-kernel") else {
            return Ok(format!("not installed | {} |", seconds(&ours)));
        };
        let theirs =
            bench.time_peer(bench.command(oclgrind).args(["--data-races", "--uninitialized", "matmul.sim"]))?;
        Ok(format!("{} | {:.3} s | {:.0}x", seconds(&theirs), ours.seconds, theirs.seconds / ours.seconds))
    })
}

fn scaling(bench: &Bench) -> Result<(), Error> {
    let header = "time | at a tenth | ratio | memory | at a tenth | ratio";
    let tenth = |name| ON_SIMULATOR.iter().find(|row| row.0 == name).map(|row| Tuned(name, row.2));
    table(bench, "sim/scaling", header, ON_SIMULATOR.map(|(name, size, _)| Tuned(name, size)), |workload| {
        let (Tuned(name, _) | Untuned(name, _)) = workload;
        let [whole, part] =
            [workload, tenth(name).unwrap_or(workload)].map(|each| bench.check("sim", each, "NONE", &[]));
        let (whole, part) = (whole?, part?);
        let (large, small) = (whole.megabytes, part.megabytes);
        Ok(format!("{} | {large:.0} MiB | {small:.0} MiB | {:.1}x", compared(&whole, &part), large / small))
    })
}

fn untuned_and_html(bench: &Bench) -> Result<(), Error> {
    let workloads = [Untuned("transpose", 4096), Untuned("nbody", 8192), Untuned("sort", 1 << 20)];
    table(bench, "sim/untuned", "time | memory", workloads, |workload| {
        let measured = bench.check("sim", workload, "NONE", &[])?;
        Ok(format!("{} | {:.0} MiB", seconds(&measured), measured.megabytes))
    })?;
    table(bench, "sim/html", "as HTML | as JSON | ratio", [Tuned("add", 1 << 24)], |workload| {
        let json = bench.check("sim", workload, "NONE", &[])?;
        let html = ["check", "workloads.cu", "-DPLANT=NONE", "--device=sim", "--format=html", "--", "add", "16777216"];
        Ok(compared(&bench.time(&mut bench.pitfalls(&html))?, &json))
    })
}

fn memory(bench: &Bench) -> Result<(), Error> {
    const ELEMENTS: u64 = 1 << 24;
    table(bench, "sim/memory", "peak | the program's own | ratio", [Tuned("add", ELEMENTS)], |workload| {
        // Three arrays of floats, on the host and on the device.
        let (peak, own) = (bench.check("sim", workload, "NONE", &[])?.megabytes, ((3 * 2 * 4 * ELEMENTS) >> 20) as f64);
        Ok(format!("{peak:.0} MiB | {own:.0} MiB | {:.1}x", peak / own))
    })
}
