//! Each family's first candidate, on source text and a finding that is written by hand.

mod launches;
mod memory;
mod races;
mod seen;
mod syntax;

use serde_json::{from_value, json};

use crate::findings::{Finding, Run};
use crate::fix::search::candidates;
use crate::fix::source::Source;

/// A program of one kernel and one launch. A `//1` marks the finding's first line, a `//2` its second.
struct Sample {
    kernel: &'static str,
    launch: &'static str,
    /// The x and y of the grid and of the block, as they ran.
    shape: [[u32; 2]; 2],
}

const PROGRAM: &str = "const int N = 100, W = 40, H = 20;
__global__ void work(int *in, int *out, int n) {
    KERNEL
}
int main() {
    int in[N], out[N], *d_in, *d_out;
    for (int i = 0; i < N; i++) in[i] = i;
    cudaMalloc(&d_in, N * sizeof(int));
    cudaMalloc(&d_out, N * sizeof(int));
    LAUNCH
    return out[0];
}
";

const INDEX: &str = "int i = blockIdx.x * blockDim.x + threadIdx.x;";
const COPY: Sample = Sample {
    kernel: "INDEX\nif (i < n) out[i] = in[i];",
    launch: "work<<<4, 32>>>(d_in, d_out, N);",
    shape: [[4, 1], [32, 1]],
};

impl Sample {
    fn text(&self) -> String {
        let indented = |lines: &str| lines.replace("INDEX", INDEX).replace('\n', "\n    ");
        PROGRAM.replace("KERNEL", &indented(self.kernel)).replace("LAUNCH", &indented(self.launch))
    }

    /// The program after the best edit for a finding about `buffer`.
    fn edited(&self, text: &str, mode: &str, buffer: &str) -> Option<String> {
        let place = |mark: &str| {
            text.lines()
                .position(|line| line.contains(mark))
                .map(|row| json!({"file": "a.cu", "line": row + 1, "label": ""}))
        };
        let locations: Vec<_> = ["//1", "//2", "<<<"].into_iter().filter_map(place).collect();
        let finding = json!({"mode": mode, "severity": "error", "message": "", "about": {"kernel": "work", "memory": buffer},
                             "locations": locations,
                             "notes": [], "fix": "", "count": 1, "consequences": [], "story": []});
        let [grid, block] = self.shape.map(|[x, y]| [x, y, 1]);
        let launch = json!({"kernel": "work", "location": place("<<<"), "count": 1, "touches": [],
                            "shape": {"grid": grid, "block": block, "shared": 0, "cooperative": false}});
        let bytes = if text.contains("j * W") { 3200 } else { 400 };
        let buffer = json!({"name": buffer, "memory": "device", "location": place(&format!("(&{buffer},")), "bytes": bytes,
                            "element": 4, "uploaded": 0, "read": 0, "written": 0, "copied_back": 0, "map": []});
        let mut run = Run::default();
        run.diagnosis.account =
            from_value(json!({"calls": [], "launches": [launch], "buffers": [buffer], "omitted": 0})).unwrap();
        let finding: Finding = from_value(finding).unwrap();
        let found = candidates(&[Source::new("a.cu", text.into())], &["a.cu".into()], &finding, &run);
        found.into_iter().next().map(|mut best| best.edited.remove(0).text)
    }

    /// The best edit turns `old` into `new`, also in a file with a byte order mark, tabs and CRLF.
    #[track_caller]
    fn becomes(&self, mode: &str, buffer: &str, old: &str, new: &str) {
        let (before, indented) = (self.text(), |lines: &str| lines.replace('\n', "\n    "));
        let after = before.replacen(&indented(old), &indented(new), 1);
        assert_eq!(self.edited(&before, mode, buffer).as_ref(), Some(&after));
        let restyled = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n").replace("    ", "\t"));
        assert_eq!(self.edited(&restyled(&before), mode, buffer), Some(restyled(&after)));
    }

    #[track_caller]
    fn has_no_edit(&self, mode: &str, buffer: &str) {
        assert_eq!(self.edited(&self.text(), mode, buffer), None);
    }
}

fn kernel(kernel: &'static str) -> Sample {
    Sample { kernel, ..COPY }
}

fn host(launch: &'static str) -> Sample {
    Sample { launch, ..COPY }
}

#[test]
fn a_launch_is_made_to_fit_its_elements() {
    let launch = |launch, grid, block| Sample { launch, shape: [grid, block], ..COPY };
    let short = "unwritten-output";
    launch("work<<<N / 32, 32>>>(d_in, d_out, N);", [3, 1], [32, 1]).becomes(short, "d_out", "N / 32", "(N + 31) / 32");
    launch("work<<<1, 1>>>(d_in, d_out, N);", [1, 1], [1, 1]).becomes(short, "d_out", "1, 1>", "1, N>");
    launch("work<<<1, dim3(1, 4)>>>(d_in, d_out, N);", [1, 1], [1, 4]).becomes(short, "d_out", "dim3(1, 4)", "N");
    launch("work<<<1, 20 * N>>>(d_in, d_out, 20 * N);", [1, 1], [2000, 1]).becomes(
        "launch-failed",
        "work",
        "1, 20 * N>",
        "(20 * N + 255) / 256, 256>",
    );
    COPY.has_no_edit(short, "d_out");
}

#[test]
fn two_dimensions_keep_their_axes() {
    let sample = |kernel, launch, grid| Sample { kernel, launch, shape: [grid, [16, 16]] };
    let guarded = "INDEX\nint j = blockIdx.y * blockDim.y + threadIdx.y;\nif (i < W && j < H) out[j * W + i] = 1;";
    sample(guarded, "dim3 grid((H + 15) / 16, (W + 15) / 16);\nwork<<<grid, dim3(16, 16)>>>(d_in, d_out, N);", [2, 3])
        .becomes("unwritten-output", "d_out", "(H + 15) / 16, (W + 15) / 16", "(W + 15) / 16, (H + 15) / 16");
    let launch = "work<<<dim3((W + 15) / 16, (H + 15) / 16), dim3(16, 16)>>>(d_in, d_out, N);";
    let half = "INDEX\nint j = blockIdx.y * blockDim.y + threadIdx.y;\nif (i < W) out[j * W + i] = 1; //1";
    sample(half, launch, [3, 2]).becomes("out-of-bounds", "d_out", "i < W)", "i < W && j < H)");
    let stride = "INDEX\nint j = blockIdx.y * blockDim.y + threadIdx.y;\nif (i < W && j < H) out[j * H + i] = 1; //1";
    sample(stride, launch, [3, 2]).becomes("global-race", "d_out", "j * H", "j * W");
}

#[test]
fn guards_and_indices() {
    let stray = "out-of-bounds";
    kernel("INDEX\nout[i] = 1; //1").becomes(stray, "d_out", "out[i] = 1", "if (i < n) out[i] = 1");
    kernel("INDEX\nif (i <= n) out[i] = 1; //1").becomes(stray, "d_out", "<= n", "< n");
    kernel("INDEX\nif (i < n) out[i] = in[i + 1]; //1").has_no_edit(stray, "d_in");
    kernel("int i = blockIdx.x + threadIdx.x;\nout[i] += 1; //1").becomes(
        "global-race",
        "d_out",
        "blockIdx.x +",
        "blockIdx.x * blockDim.x +",
    );
}

#[test]
fn barriers_go_where_every_thread_comes() {
    let race = "shared-race";
    kernel("__shared__ int s[32];\ns[threadIdx.x] = 1; //1\nif (threadIdx.x < 9) *out = s[0]; //2").becomes(
        race,
        "s",
        "//1\n",
        "//1\n__syncthreads();\n",
    );
    kernel("__shared__ int s[32];\nint t = threadIdx.x;\nfor (int k = 16; k; k /= 2)\n    if (t < k) s[t] += s[t + k]; //1").becomes(
        race,
        "s",
        "2)\n    if (t < k) s[t] += s[t + k]; //1",
        "2) {\n    if (t < k) s[t] += s[t + k]; //1\n    __syncthreads();\n}",
    );
    kernel("__shared__ int s[32];\nint t = threadIdx.x;\nif (t > 0) s[t] += s[t - 1]; //1").becomes(
        race,
        "s",
        "if (t > 0) s[t] += s[t - 1];",
        "int value = t > 0 ? s[t - 1] : 0;\n__syncthreads();\nif (t > 0) s[t] += value;",
    );
    kernel("INDEX\nif (i < n) {\n    out[i] = 1;\n    __syncthreads();//1\n}").becomes(
        "divergent-barrier",
        "work",
        "__syncthreads();//1\n}",
        "//1\n}\n__syncthreads();",
    );
}

#[test]
fn updates_become_atomic() {
    let race = "global-race";
    kernel("INDEX\n*out = in[i] + *out; //1").becomes(race, "d_out", "*out = in[i] + *out", "atomicAdd(out, in[i])");
    kernel("INDEX\nout[in[i]]++; //1").becomes(race, "d_out", "out[in[i]]++", "atomicAdd(&out[in[i]], 1)");
    kernel("INDEX\nif (in[i] > *out) *out = in[i]; //1").becomes(
        race,
        "d_out",
        "if (in[i] > *out) *out = in[i]",
        "atomicMax(out, in[i])",
    );
    kernel("INDEX\nif (i < n) out[i] += out[i / 2]; //1").has_no_edit(race, "d_out");
}

#[test]
fn sizes_are_in_bytes() {
    host("int size = N;\nint *h = (int *)malloc(size); //2\nmemset(h, 0, size);\ncudaMemcpy(d_in, h, sizeof in, cudaMemcpyHostToDevice); //1").becomes("bad-copy", "h", "size = N", "size = N * sizeof(int)");
    kernel("extern __shared__ float s[];\ns[threadIdx.x] = 1; //1").becomes(
        "missing-shared-memory",
        "s",
        "32>>>",
        "32, 32 * sizeof(float)>>>",
    );
    host("cudaMemcpy(out, d_out, N - 1, cudaMemcpyDeviceToHost); //1").becomes(
        "result-not-copied",
        "d_out",
        "N - 1",
        "(N - 1) * sizeof(int)",
    );
    host("cudaMemcpy(out, d_out, sizeof(d_out), cudaMemcpyDeviceToHost); //1").becomes(
        "result-not-copied",
        "d_out",
        "sizeof(d_out)",
        "N * sizeof(int)",
    );
}

#[test]
fn copies_are_added_or_turned_round() {
    let launch = COPY.launch;
    COPY.becomes(
        "result-not-copied",
        "d_out",
        launch,
        &format!("{launch}\ncudaMemcpy(out, d_out, N * sizeof(int), cudaMemcpyDeviceToHost);"),
    );
    COPY.becomes(
        "uninitialized-read",
        "d_in",
        launch,
        &format!("cudaMemcpy(d_in, in, N * sizeof(int), cudaMemcpyHostToDevice);\n{launch}"),
    );
    host("work<<<4, 32>>>(d_in, d_out, N);\ncudaMemcpy(d_out, out, sizeof out, cudaMemcpyDeviceToHost); //1").becomes(
        "bad-copy",
        "d_out",
        "(d_out, out",
        "(out, d_out",
    );
    host("cudaMemcpyToSymbol(&table, in, 4); //1").becomes("invalid-symbol", "table", "&table", "table");
    host("work<<<4, 32>>>(in, d_out, N);").becomes("host-pointer-on-device", "in", "(in, d_out", "(d_in, d_out");
}

#[test]
fn only_what_accumulates_is_cleared() {
    let unset = "uninitialized-read";
    kernel("atomicAdd(out, 1); //1").becomes(
        unset,
        "d_out",
        "work<<<",
        "cudaMemset(d_out, 0, N * sizeof(int));\nwork<<<",
    );
    kernel("int sum;\nsum += *in; //1").becomes(unset, "work", "int sum;", "int sum = 0;");
    kernel("*in = *out; //1").has_no_edit(unset, "d_out");
}

#[test]
fn the_host_waits_and_frees_in_order() {
    host("work<<<4, 32>>>(d_in, d_out, N); //2\nfor (int i = 0; i < N; i++)\n    out[i] = d_out[i]; //1").becomes(
        "missing-sync",
        "d_out",
        "//2\n",
        "//2\ncudaDeviceSynchronize();\n",
    );
    host("cudaFree(d_in);//2\nwork<<<4, 32>>>(d_in, d_out, N); //1").becomes(
        "use-after-free",
        "d_in",
        "cudaFree(d_in);//2\nwork<<<4, 32>>>(d_in, d_out, N); //1",
        "//2\nwork<<<4, 32>>>(d_in, d_out, N); //1\ncudaFree(d_in);",
    );
    host("cudaFree(d_in); //2\ncudaFree(d_in); //1").becomes("invalid-free", "d_in", "d_in); //1", "d_out); //1");
}

#[test]
fn a_quotient_that_becomes_real_is_not_cut() {
    kernel("float share = n / 100; //1").becomes("zero-result", "d_out", "/ 100;", "/ 100.0f;");
    kernel("int share = n / 100; //1").has_no_edit("zero-result", "d_out");
}

#[test]
fn spare_threads_bring_what_changes_nothing() {
    let sum = "INDEX\nif (i >= n) return;\nint v = in[i];\nv += __shfl_down_sync(~0, v, 1); //1";
    kernel(sum).becomes("bad-warp-mask", "work", "if (i >= n) return;\nint v = in[i];", "int v = i < n ? in[i] : 0;");
    kernel("INDEX\nif (i >= n) return;\nint v = in[i];\nv = min(v, __shfl_down_sync(~0, v, 1)); //1").becomes(
        "bad-warp-mask",
        "work",
        "if (i >= n) return;\nint v = in[i];",
        "int v = i < n ? in[i] : INT_MAX;",
    );
    kernel("INDEX\nif (i >= n) return;\nint v = in[i];\nv = v * __shfl_down_sync(~0, v, 1); //1")
        .has_no_edit("bad-warp-mask", "work");
    kernel("INDEX\n__shared__ int s[32];\nif (i < n) s[threadIdx.x] = in[i];\n__syncthreads();\ns[0] += s[31]; //1")
        .becomes(
            "uninitialized-read",
            "s",
            "if (i < n) s[threadIdx.x] = in[i];",
            "s[threadIdx.x] = i < n ? in[i] : 0;",
        );
}

#[test]
fn a_wrong_index_is_not_hidden_by_an_atomic_nor_a_missing_input_by_zeros() {
    kernel("INDEX\nfor (; i < n; i += blockDim.x) out[i] += 1; //1").becomes(
        "global-race",
        "d_out",
        "+= blockDim.x",
        "+= blockDim.x * gridDim.x",
    );
    kernel("INDEX\nfor (int k = 0; k < 2; k++) out[i + k] += 1; //1").has_no_edit("global-race", "d_out");
    kernel("INDEX\nout[i] += 1; //1").has_no_edit("uninitialized-read", "d_out");
}

#[test]
fn a_lambda_gets_copies_of_members() {
    let text = "struct Bag {\n  int *items;\n  void fill() {\n    each([=] __device__(int i) { items[i] = 1; }); //1\n  }\n};\n";
    let copied = text.replace("each(", "auto items = this->items;\n    each(");
    assert_eq!(COPY.edited(text, "host-pointer-on-device", "each"), Some(copied));
}

#[test]
fn a_broken_or_cut_source_is_no_panic() {
    use strum::IntoEnumIterator;

    let sample = Sample {
        kernel: "INDEX\n__shared__ int s[32]; // é\nif (i <= n) { s[i] += s[i / 2]; __syncthreads(); } //1\n*out += s[0]; //2",
        launch: "dim3 g(N / 0, 1 << 99), b(g.x, b.y);\nwork<<<g, b>>>(d_in, in, N);\ncudaFree(d_in);",
        ..COPY
    };
    let (letters, mut random) = (Vec::from_iter(sample.text().chars()), fastrand::Rng::with_seed(1));
    let mut offered = 0;
    for mode in crate::findings::Mode::iter().cycle().take(150) {
        let start = random.usize(..letters.len());
        let cut: String = letters[..start].iter().chain(letters.iter().skip(start + random.usize(..12))).collect();
        offered += usize::from(sample.edited(&cut, &mode.to_string(), "d_in").is_some());
    }
    assert!(offered > 10);
}
