//! The tables, each printed a row at a time.

use std::thread;

use pitfalls::gpu::Facts;
use serde_json::Value;

use crate::bench::Workload::{self, Shape, Tuned, Untuned};
use crate::bench::{Bench, Error, SHARING, judged};
use crate::markdown::{seconds, table};
use crate::process::Measured;
use crate::sanitizer;

const PLANTED_ON_GPU: [Workload; 6] = [
    Tuned("add", 67_108_864),
    Tuned("reduce", 268_435_456),
    Tuned("matmul", 4096),
    Tuned("blur", 8192),
    Tuned("scatter", 16_777_216),
    Tuned("launches", 10_000),
];

/// A name, a size, and the size that is about a tenth of the work.
const ON_SIMULATOR: [(&str, u64, u64); 6] = [
    ("add", 16_777_216, 1_677_824),
    ("reduce", 16_777_216, 1_677_824),
    ("matmul", 512, 240),
    ("blur", 1024, 320),
    ("scatter", 16_777_216, 1_677_824),
    ("launches", 10_000, 1000),
];

const LARGE_ON_SIMULATOR: [Workload; 14] = [
    Tuned("matmul", 1024),
    Tuned("add", 16_777_216),
    Tuned("reduce", 16_777_216),
    Tuned("blur", 2048),
    Tuned("scatter", 16_777_216),
    Shape("timing-loop", 512),
    Shape("scan-sweep", 262_144),
    Shape("byte-histogram", 33_554_432),
    Shape("bitonic", 1_048_576),
    Shape("row-per-thread", 4096),
    Shape("churn", 10_000),
    Untuned("transpose", 4096),
    Untuned("nbody", 8192),
    Untuned("sort", 1 << 20),
];

/// Each planted mistake, and the modes that can stand for it. An element that a later step reads
/// is uninitialised before it is output.
const PLANTS: [(&str, &[&str]); 3] = [
    ("RACE", &["global-race"]),
    ("STRAY", &["out-of-bounds"]),
    ("UNWRITTEN", &["unwritten-output", "uninitialized-read"]),
];

pub fn print_all(bench: &Bench) -> Result<(), Error> {
    let gpu = Facts::query();
    let name = gpu.as_ref().map_or("no GPU".into(), |gpu| format!("{} with a CUDA {} driver", gpu.name, gpu.driver));
    println!("{} cores, and {name}.", thread::available_parallelism()?);
    if let Ok(gpu) = gpu {
        sanitizer::print_tables(bench, gpu.limits.architecture)?;
        planted(bench, "gpu", &PLANTED_ON_GPU)?;
        contended(bench, "gpu", 1 << 30)?;
        catalogue(bench, "gpu")?;
    }
    cache(bench)?;
    beside_oclgrind(bench)?;
    large(bench, "sim/large", &LARGE_ON_SIMULATOR)?;
    large(bench, "sim/sharing", &SHARING)?;
    scaling(bench)?;
    memory(bench)?;
    planted(bench, "sim", &ON_SIMULATOR.map(|(name, size, _)| Tuned(name, size)))?;
    contended(bench, "sim", 1 << 26)?;
    html(bench)?;
    catalogue(bench, "sim")
}

/// Two times, and how many times longer the first is.
fn compared(slow: &Measured, fast: &Measured) -> String {
    format!("{} | {} | {:.1}x", seconds(slow), seconds(fast), slow.seconds / fast.seconds)
}

fn median_of(count: usize, run: impl Fn() -> Result<Measured, Error>) -> Result<Measured, Error> {
    let mut runs = (0..count).map(|_| run()).collect::<Result<Vec<_>, _>>()?;
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    Ok(runs.swap_remove(count / 2))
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
        let ours = median_of(5, || bench.check("sim", workload, "NONE", &[]))?;
        let Ok(oclgrind) = which::which("oclgrind-kernel") else {
            return Ok(format!("not installed | {} |", seconds(&ours)));
        };
        let theirs =
            bench.time_peer(bench.command(oclgrind).args(["--data-races", "--uninitialized", "matmul.sim"]))?;
        Ok(format!("{} | {:.3} s | {:.0}x", seconds(&theirs), ours.seconds, theirs.seconds / ours.seconds))
    })
}

fn large(bench: &Bench, name: &str, workloads: &[Workload]) -> Result<(), Error> {
    table(bench, name, "on one core | on all | ratio | memory", workloads, |&workload| {
        // The first run builds the program, and may wait for the system to find it memory.
        let median = |threads| {
            median_of(3, || {
                let measured =
                    bench.time(bench.checking("sim", workload, &["-O2"]).env("RAYON_NUM_THREADS", threads))?;
                judged(measured, &[]).map_err(|stdout| Error::Unexpected(workload.to_string(), stdout))
            })
        };
        // Rayon takes 0 for as many as there are cores.
        let (one, all) = (median("1")?, median("0")?);
        Ok(format!("{} | {:.0} MiB", compared(&one, &all), all.megabytes))
    })
}

fn scaling(bench: &Bench) -> Result<(), Error> {
    let header = "time | at a tenth | ratio | memory | at a tenth | ratio";
    let tenth = |name| ON_SIMULATOR.iter().find(|row| row.0 == name).map(|row| Tuned(name, row.2));
    table(bench, "sim/scaling", header, ON_SIMULATOR.map(|(name, size, _)| Tuned(name, size)), |workload| {
        let (_, name, _) = workload.parts();
        let [whole, part] = [workload, tenth(name).unwrap_or(workload)]
            .map(|each| median_of(3, || bench.check("sim", each, "NONE", &[])));
        let (whole, part) = (whole?, part?);
        let (large, small) = (whole.megabytes, part.megabytes);
        Ok(format!("{} | {large:.0} MiB | {small:.0} MiB | {:.1}x", compared(&whole, &part), large / small))
    })
}

fn html(bench: &Bench) -> Result<(), Error> {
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
