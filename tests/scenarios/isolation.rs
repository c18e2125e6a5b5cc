//! A fault, a hang or a leftover of one run never reaches the next.
//!
//! The rehearsal device is the simulator behind the GPU's worker processes and tracing.

use pitfalls::harness::Failed;
use pitfalls::scenario::{Error, Runner, Scenario};
use pitfalls::session::DeviceChoice;

use crate::draft::{Draft, edited, json, modes};
use crate::support::{apply, check_lacks, discover, gpu_lacks, pitfalls};

#[apply(discover!)]
fn workers_are_reused_in_rehearsal() -> Result<(), Failed> {
    workers_are_reused("rehearsal")
}

mod gpu {
    use super::*;

    #[apply(discover!)]
    #[needs(gpu_lacks)]
    fn workers_are_reused() -> Result<(), Failed> {
        super::workers_are_reused("gpu")
    }
}

/// There are more runs than workers, so the later ones inherit a process, or follow one that died.
fn workers_are_reused(device: &str) -> Result<(), Failed> {
    let names = ["missing-shared-mem", "unchecked-launch", "wrong-architecture", "use-after-free", "forgotten-upload"];
    let names =
        [names, ["wrong-axis", "failed-assert", "double-free", "symbol-by-address", "wrong-grid-dims"]].concat();
    let run = |device| json(pitfalls().args(["run", "--device", device]).args(&names).args(&names));
    let ((status, shared), (_, alone)) = (run(device), run("sim"));
    assert_eq!((status, modes(&shared)), (0, modes(&alone)));
    for index in 0..4 * names.len() {
        for key in ["name", "stdout", "values"] {
            assert_eq!(shared["runs"][index][key], alone["runs"][index][key]);
        }
    }
    Ok(())
}

#[apply(discover!)]
fn a_side_that_outlasts_its_limit_is_not_judged() -> Result<(), Failed> {
    let manifest = edited("wrong-grid-dims", &[("unwritten-output", "hang"), ("<<<1, 1>>>", "<<<2000000, 1024>>>")]);
    let (status, document) = json(Draft::new("slow", &manifest).command("sim").args(["--timeout", "2"]));
    assert_eq!((status, modes(&document)), (2, vec!["none", "none"]));
    assert!(document["runs"][0]["incomplete"].as_str().is_some_and(|why| why.contains("of 2000000 blocks")));
    Ok(())
}

/// Never on a GPU, where an endless kernel can take the display or the machine with it.
#[apply(discover!)]
#[needs(check_lacks)]
fn after_a_hang() -> Result<(), Failed> {
    let endless = "__global__ void twice(const int *in, int *out, int n) {
        while (blockDim.x == 1 && *(volatile const int *)in) {}
        out[threadIdx.x] = 2 * in[threadIdx.x];
    }";
    let manifest = edited("wrong-grid-dims", &[("unwritten-output", "hang"), ("../kernels/twice.cu", "endless.cu")]);
    let draft = Draft::new("endless", &manifest).with("endless.cu", endless);
    // Only the simulator can prove it. Behind a worker, as on a GPU, the side runs out of time.
    for (device, status, first) in [("sim", 0, "hang"), ("rehearsal", 2, "none")] {
        let (seen, document) = json(draft.command(device).args(["wrong-axis", "--timeout", "5"]));
        assert_eq!((seen, modes(&document)), (status, vec![first, "none", "unwritten-output", "none"]));
    }
    Ok(())
}

#[apply(discover!)]
fn a_missing_worker_is_an_error() -> Result<(), Failed> {
    let runner = Runner { worker: "no/such/worker".into(), ..Runner::new(DeviceChoice::Rehearsal) };
    assert!(matches!(runner.compare(&[Scenario::find("wrong-axis")?]), Err(Error::Worker(..))));
    Ok(())
}
