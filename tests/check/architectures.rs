//! Which code a build runs, on which GPU.

use pitfalls::findings::Mode;

use crate::fixtures::{Answer, Project, SMALL, alarms};
use crate::support::{apply, check_lacks, discover};

/// Prints the architecture that its kernel was compiled for, and then races on line 9.
const ARCHITECTURE: &str = r#"#include <cstdio>
__managed__ int architecture;
__global__ void tell() {
#ifdef __CUDA_ARCH__
    architecture = __CUDA_ARCH__;
#endif
}
__managed__ int total;
__global__ void count() { total += 1; }
int main() {
    tell<<<1, 1>>>();
    count<<<2, 64>>>();
    cudaDeviceSynchronize();
    printf("%d", architecture);
}
"#;

fn words(line: &str) -> Vec<&str> {
    line.split(' ').collect()
}

fn device_name(answer: &Answer) -> String {
    serde_json::from_str::<serde_json::Value>(&answer.stdout).unwrap()["device"]["name"].as_str().unwrap().into()
}

/// What [`ARCHITECTURE`] prints, having been watched.
fn watched_output(answer: &Answer) -> String {
    let run = answer.run(1);
    assert_eq!(alarms(&run), [(Mode::GlobalRace, "a.cu", 9)]);
    run.stdout
}

#[apply(discover!)]
#[needs(check_lacks)]
fn the_code_that_the_model_would_run_is_run() {
    let project = Project::new(&[("a.cu", ARCHITECTURE)]);
    let list = "a.cu -gencode=arch=compute_75,code=sm_86 -gencode=arch=compute_80,code=compute_80 \
                -gencode=arch=compute_90,code=sm_90";
    for (model, printed) in [("sm_90", "900"), ("sm_89", "750"), ("sm_120", "800")] {
        assert_eq!(watched_output(&project.check(&words(&format!("{list} --model {model}")))), printed, "{model}");
    }
}

#[apply(discover!)]
#[needs(check_lacks)]
fn the_simulator_stands_for_the_gpu_that_the_build_names() {
    let project = Project::new(&[("a.cu", SMALL)]);
    let machine_code = words("a.cu -gencode arch=compute_80,code=sm_80 --model sm_90");
    let answer = project.check(&machine_code[..3]);
    assert_eq!(
        (answer.run(0).stdout, device_name(&answer)),
        ("4".into(), "simulated A100 (sm_80, which the build names)".into())
    );
    let run = project.check(&machine_code).run(1);
    assert_eq!((alarms(&run), &*run.stdout), (vec![(Mode::NoKernelImage, "a.cu", 9)], "0"));
    assert_eq!(device_name(&project.check(&["a.cu", "-arch=sm_80"])), "simulated H100");
    project.check(&["a.cu", "--model=sm_9"]).refused(&["sm_75 (T4)"]);
    project.check(&["a.cu", "--model=sm_90", "--device=gpu"]).refused(&["cannot go with"]);
}

#[apply(discover!)]
#[needs(check_lacks)]
fn a_model_has_its_own_limits() {
    let program = r#"#include <cstdio>
        __global__ void allocate() { printf("%d %d", malloc(1 << 20) != nullptr, malloc(16 << 20) != nullptr); }
        int main() {
            cudaDeviceProp gpu;
            cudaGetDeviceProperties(&gpu, 0);
            cudaError_t error = cudaFuncSetAttribute(allocate, cudaFuncAttributeMaxDynamicSharedMemorySize, 80 << 10);
            printf("%d.%d %d %d, ", gpu.major, gpu.minor, gpu.multiProcessorCount, error);
            allocate<<<1, 1>>>();
            cudaDeviceSynchronize();
        }"#;
    let project = Project::new(&[("a.cu", program)]);
    for (model, printed) in [("--model=sm_75", "7.5 40 1, 1 0"), ("--model=sm_90", "9.0 132 0, 1 0")] {
        let answer = project.check(&["a.cu", model]);
        assert_eq!(answer.run(answer.status.unwrap()).stdout, printed);
    }
}

/// The twin of a kernel with the largest parameters has no room for one more.
#[apply(discover!)]
#[on(rehearsal, gpu)]
#[needs(check_lacks)]
fn one_kernel_without_a_twin_leaves_the_others_watched(device: &str) {
    let large = "struct Large { char bytes[CUDART_VERSION == 12000 ? 4096 : 32764]; };\n\
                 __global__ void large(Large all) { total = all.bytes[7]; }";
    let project = Project::new(&[("a.cu", &format!("{ARCHITECTURE}{large}"))]);
    assert_eq!(watched_output(&project.check(&["a.cu", "--device", device])), "750");
}

/// An nvcc whose PTX claims to be of a later CUDA than any driver, beside machine code that is as it was.
#[apply(discover!)]
#[on(sim, gpu)]
#[needs(check_lacks)]
fn ptx_that_is_too_new_is_still_watched(device: &str) {
    let project = Project::new(&[("a.cu", ARCHITECTURE)]);
    let nvcc = pitfalls::toolkit::Toolkit::find().unwrap().nvcc;
    let script = format!(
        "'{}' \"$@\" || exit\nfor word; do case $word in *.so) sed -i 's/[.]version [0-9][.][0-9]/.version 9.9/' \"$word\";; esac; done",
        nvcc.display()
    );
    let mut check = project.command(&["a.cu", "--device", device]);
    check.env("PITFALLS_NVCC", project.script("bin/nvcc", &script));
    // The runtime library lies beside the real compiler.
    std::os::unix::fs::symlink(nvcc.with_file_name("../lib64"), project.path("lib64")).unwrap();
    assert_eq!(watched_output(&Answer::of(&mut check)), "750");
}

#[apply(discover!)]
#[on(gpu)]
#[needs(check_lacks)]
fn machine_code_for_every_gpu_is_watched(device: &str) {
    let answer = Project::new(&[("a.cu", ARCHITECTURE)]).check(&["a.cu", "-arch=all-major", "--device", device]);
    let present = pitfalls::gpu::Facts::query().unwrap().limits.architecture;
    assert_eq!(watched_output(&answer), (10 * (present / 10 * 10).max(75)).to_string());
}
