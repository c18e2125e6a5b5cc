//! A diagnosis comes from what ran: not from a scenario's name, its sides or the mode it claims.

use pitfalls::harness::Failed;

use crate::draft::{Draft, edited, json, modes, said};
use crate::support::{apply, check_lacks, discover};

fn expect(name: &str, manifest: &str, status: i32, seen: [&str; 2]) -> Result<(), Failed> {
    let (ended, document) = json(&mut Draft::new(name, manifest).command("sim"));
    assert_eq!((ended, modes(&document)), (status, seen.into()));
    Ok(())
}

#[apply(discover!)]
fn a_borrowed_name_changes_nothing() -> Result<(), Failed> {
    expect("race-global", &edited("wrong-grid-dims", &[]), 0, ["unwritten-output", "none"])?;
    let claim = ("unwritten-output", "global-race");
    expect("race-global", &edited("wrong-grid-dims", &[claim]), 1, ["unwritten-output", "none"])
}

#[apply(discover!)]
fn swapped_sides_fail() -> Result<(), Failed> {
    let swap = [("buggy =", "other ="), ("fixed =", "buggy ="), ("other =", "fixed =")];
    expect("swapped", &edited("scan-in-place", &swap), 1, ["none", "shared-race"])?;
    expect("swapped", &edited("symbol-by-address", &swap), 1, ["none", "invalid-symbol"])
}

#[apply(discover!)]
fn another_expected_mode_fails() -> Result<(), Failed> {
    expect("claim", &edited("unchecked-launch", &[("launch-failed", "hang")]), 1, ["launch-failed", "none"])
}

#[apply(discover!)]
fn a_buggy_side_that_is_right_fails() -> Result<(), Failed> {
    expect("even", &edited("grid-rounded-down", &[("N = 100", "N = 96")]), 1, ["none", "none"])
}

#[apply(discover!)]
fn a_wrong_answer_key_fails() -> Result<(), Failed> {
    let key = ("2 * (i + 1)", "3 * (i + 1)");
    expect("key", &edited("wrong-axis", &[key]), 1, ["unwritten-output", "wrong-value"])
}

#[apply(discover!)]
fn a_side_that_gives_up_is_not_clean() -> Result<(), Failed> {
    let late = ("\"CHECK(cudaFree(d_out))\"", "\"twice<<<0, 1>>>(d_in, d_out, N)\", \"CHECK(cudaGetLastError())\"");
    let (status, document) = json(&mut Draft::new("late", &edited("wrong-axis", &[late])).command("sim"));
    assert_ne!(status, 0);
    assert!(document["runs"][1]["stdout"].as_str().unwrap().ends_with("invalid argument\nWRONG\n"));
    Ok(())
}

const KERNEL: &str = r#"#include <cstdio>
__global__ void shade(float *image, size_t width, float gain, double bias) {
    unsigned x = threadIdx.x, y = blockIdx.y;
    if (x + y == 0) printf("gain %.1f\n", gain);
    image[y * width + x] = gain * (y * width + x) + bias;
}
"#;

const MANIFEST: &str = r#"format = 1
title = "A row too many"
mode = "out-of-bounds"
lesson = "Count the rows."
kernels = "shade.cu"
steps = [
  "cudaMalloc(&d_image, sizeof(image))",
  { buggy = "shade<<<dim3(1, 8), 5>>>(d_image, 5, 2, 0.25)", fixed = "shade<<<dim3(1, 7), 5>>>(d_image, 5, 2, 0.25)" },
  "cudaMemcpy(image, d_image, sizeof(image), cudaMemcpyDeviceToHost)",
  "cudaFree(d_image)",
]
[buffers]
image = { type = "float", length = 35, expect = "2 * i + 0.25" }
"#;

#[apply(discover!)]
#[needs(check_lacks)]
fn new_kernels_are_diagnosed() -> Result<(), Failed> {
    let draft = Draft::new("shade", MANIFEST).with("shade.cu", KERNEL);
    let (status, document) = json(&mut draft.command("sim"));
    assert_eq!((status, modes(&document)), (0, vec!["out-of-bounds", "none"]));
    assert_eq!(document["runs"][0]["findings"][0]["locations"][0]["line"], 8);
    assert_eq!(document["runs"][1]["stdout"], "gain 2.0\nOK\n");

    assert_eq!(json(&mut draft.command("rehearsal")).1["runs"][1]["stdout"], "gain 2.0\nOK\n");

    let draft = draft.with("shade.cu", &KERNEL.replace("+ bias", "+ bais"));
    let broken = said(&mut draft.command("sim"));
    assert!(broken.status == 2 && broken.err.contains("shade.cu(5)") && broken.err.contains("bais"), "{broken:?}");
    Ok(())
}
