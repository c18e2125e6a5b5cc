//! Grids, indices, guards and counts.

use serde_json::json;

use super::seen::{Seen, in_kernel, seen};

#[test]
fn a_grid_is_followed_to_where_it_is_worked_out() {
    let short = seen("unwritten-output", "d");
    short.edits(
        "#define N 1100\n#define BLOCKS («N / 256→(N + 255) / 256») // all\nvoid f() { inc<<<BLOCKS, 256>>>(d, N); }",
    );
    short.edits("int up(int a, int b) { return «a / b→(a + b - 1) / b»; }\nvoid f(int n) { dim3 g(up(n, T)); inc<<<g, T>>>(d, n); }");
    short.edits("void f(int n) { dim3 g; g.x = «n / 256→(n + 255) / 256»; inc<<<g, 256>>>(d, n); }");
    short.edits("void go(int blocks) { inc<<<blocks, 256>>>(d, n); }\nvoid f(int n) { int b; b = «n / 256→(n + 255) / 256»; go(b); }");
    short.clone().given(&[0, 2000]).edits(
        "void f(int a, int b) { dim3 g((a + 255) / 256); inc<<<g, 256>>>(c, a);\ninc<<<«g→(b + 255) / 256», 256>>>(d, b); }",
    );
    short.clone().given(&[0, 1000]).edits("void f(int n) { inc<<<4, 256>>>(d, n); }");
    Seen { block: [64, 64, 1], ..seen("launch-failed", "inc") }
        .edits("#define T «64→16»\nvoid f(int w) { dim3 b(T, T), g(up(w, T), up(w, T)); inc<<<g, b>>>(d, w); }");
}

#[test]
fn work_in_parts_gets_another_launch_and_never_larger_ones() {
    let parts = seen("unwritten-output", "d").caused_by(json!({"kind": "part-not-launched"}));
    parts.edits(
        "void f(int n) { for (int b = 0; b < «n / 1024→(n + 1023) / 1024»; b++) inc<<<4, 256>>>(d + b * 1024, n); }",
    );
    parts.edits("void f(int n) { for (int at = 0; at < 2048; at += 1024) inc<<<4, 256>>>(d + at, n - at); }");
}

#[test]
fn a_guard_takes_the_limit_that_the_run_shows() {
    let stray = seen("out-of-bounds", "d");
    let rows = "int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;";
    stray.clone().in_rows().given(&[0, 40]).edits(&format!(
        "__global__ void k(int *v, int width) {{ {rows} v[y * width + x] = 1; }} //1\nvoid f() {{ k<<<g, b>>>(d, 40); }}"
    ));
    stray.clone().in_rows().given(&[0, 7, 20, 40]).edits(&format!(
        "__global__ void k(int *v, int a, int b, int c) {{ {rows} «→if (x < c && y < b) »v[y * c + x] = a; }} //1
         void f() {{ k<<<g, block>>>(d, p, q, r); }}"
    ));
    stray.clone().in_rows().edits(&format!(
        "__global__ void k(int *v, int w, int h) {{ {rows} if (x < w «||→&&» y < h) v[y * w + x] = 1; }} //1
         void f() {{ k<<<g, b>>>(d, 40, 20); }}"
    ));
    stray.given(&[0, 3, 800]).caused_by(json!({"kind": "missing-guard", "axis": "x", "limit": 800})).edits(
        "__global__ void k(int *v, int by, int n) { «→if (threadIdx.x < n) »v[threadIdx.x] *= by; } //1
         void f() { k<<<1, 1024>>>(d, 3, count); }",
    );
}

#[test]
fn an_index_is_moved_into_its_buffer_unless_the_shift_is_meant() {
    let stray = |cause| seen("out-of-bounds", "d").given(&[0, 0, 800]).caused_by(cause);
    let shifted = stray(json!({"kind": "index-shifted", "by": 1}));
    in_kernel(&shifted, "for (int j = 1; j <= n; j++) v[j«→ - 1»] = j;");
    in_kernel(&shifted, "INDEX if (i < n) v[i« + 1→»] = 0;");
    in_kernel(&shifted, "INDEX if (i < n) w[i] = v[i + 1];");
    in_kernel(&stray(json!({"kind": "off-by-one", "limit": 800})), "INDEX if (i < n) w[i] = v[n«→ - 1» - i];");
    let wrapped = stray(json!({"kind": "unsigned-below-zero", "meant": -1}));
    in_kernel(&wrapped, "«unsigned→int» j = threadIdx.x - 1; if (j >= 0) v[j] = 1;");
    in_kernel(&seen("out-of-bounds", "s"), "__shared__ int s[256]; INDEX s[«i→threadIdx.x»] = v[i];");
    in_kernel(&seen("out-of-bounds", "s"), "__shared__ int s[«64→256»]; s[threadIdx.x] = 1;");
    in_kernel(
        &seen("global-race", "d").in_rows(),
        "INDEX int j = blockIdx.y * blockDim.y + threadIdx.«x→y»; v[j * n + i] = 1;",
    );
}

#[test]
fn a_count_is_made_to_agree_with_the_grid_and_the_buffer() {
    seen("unwritten-output", "d").given(&[0, 40]).edits(
        "void f() { int w = 40, h = 20, *d = room<int>(w * h); inc<<<(w * h + 255) / 256, 256>>>(d, «w→w * h»); }",
    );
}

#[test]
fn tiles_and_partial_sums_stay_inside_what_there_is() {
    seen("out-of-bounds", "d").in_rows().given(&[0, 20, 40]).edits(
        "__global__ void k(int *a, int m, int n) { __shared__ int s[16]; int r = threadIdx.y, t = threadIdx.x;
           s[t] = «a[r * n + at + t]→r < m && at + t < n ? a[r * n + at + t] : 0»; //1
           __syncthreads(); sum += s[0]; }
         void f() { int *d; cudaMalloc(&d, m * n * sizeof(int)); k<<<g, b>>>(d, m, n); }",
    );
    seen("out-of-bounds", "s").edits(
        "const int R = 2; __global__ void k() { __shared__ int s[«256 + R→256 + 2 * R»]; int t = threadIdx.x + R;
           s[t + 1] = 1; } //1
         void f() { k<<<4, 256>>>(); }",
    );
    seen("uninitialized-read", "s").edits(
        "__device__ int all(int v) { __shared__ int s[32]; int lane = threadIdx.x % 32; s[threadIdx.x / 32] = v;
           v = «s[lane]→lane < (blockDim.x + 31) / 32 ? s[lane] : 0»; v += other(v); } //1",
    );
    seen("uninitialized-read", "k")
        .edits("__global__ void k(float *v) { float top«→ = -INFINITY»;\nif (*v > top) top = *v; } //1");
    seen("out-of-bounds", "bins")
        .edits("__global__ void k(char *s, int *bins) { bins[«→(unsigned char)»s[0]]++; } //1");
}

#[test]
fn the_count_that_is_wrong_is_the_one_that_changes() {
    let (stray, short) = (seen("out-of-bounds", "d"), seen("unwritten-output", "d"));
    short.clone().in_rows().caused_by(json!({"kind": "grid-axes-exchanged"})).edits(
        "__global__ void k(int *v, int w, int h) {}
         void f() { k<<<dim3(width / 16, height / 16), b>>>(d, «height, width→width, height»); }",
    );
    short.edits("void f(int n) { inc<<<«n / 256→(n + 255) / 256», 256>>>(d, n); show(«n / 256→(n + 255) / 256»); }");
    short.edits(
        "__global__ void k(int *v) { int i = blockIdx.x * «512→blockDim.x» + threadIdx.x; }
         void f(int n) { k<<<(n + 255) / 256, 256>>>(d); }",
    );
    stray.clone().given(&[0, 20, 40]).edits(
        "__global__ void k(int *v, int rows, int cols) { INDEX if (i >= cols) return;
           for (int r = 0; r < «cols→rows»; r++) use(v[r * cols + i]); } //1
         void f() { k<<<4, 256>>>(d, a, b); }",
    );
    let with_800 = |kernel: &str| {
        let main = "void f() { int *d; cudaMalloc(&d, 3200); k<<<4, 256>>>(d, all); }";
        stray.clone().given(&[0, 800]).edits(&format!("__global__ void k(int *v, int n) {{ {kernel} }} //1\n{main}"));
    };
    with_800("INDEX if (i < «n→n / 4») ((int4 *)v)[i] = zero;");
    with_800("int first = threadIdx.x * 4; for (int j = 0; j < 4; j++) «→if (first + j < n) »v[first + j] = 1;");
    with_800("INDEX int at = i - 1; if (at >= 0«→ && at < n») use(v[at]);");
    with_800(
        "INDEX s[t] = «v[i] + v[i + blockDim.x]→(i < n ? v[i] : 0) + (i + blockDim.x < n ? v[i + blockDim.x] : 0)»; __syncthreads(); s[0] += s[1];",
    );
    with_800("INDEX if (i < n) for (int j = 0; j < 4; j++) use(v[i + j]);");
    stray.given(&[0, 900]).edits(
        "__global__ void k(int *bins, int n) { INDEX if (i < n) atomicAdd(&bins[of(in[i])], 1); } //1
         void f(int n) { int *d; cudaMalloc(&d, count * sizeof(int)); k<<<4, 256>>>(d, n); }",
    );
    seen("bad-copy", "d").edits(
        "void f(int n, int part) { int *d; cudaMalloc(&d, n * sizeof(int)); for (int at = 0; at < n; at += part) {
           {} «→const auto length = n - at < part ? n - at : part; »cudaMemcpy(d + at, h + at, «part→length» * sizeof(int), kind); } } //1",
    );
}

#[test]
fn an_index_that_is_written_out_gets_its_block() {
    seen("unwritten-output", "d").edits(
        "__global__ void k(int *v) { v[«→blockIdx.x * blockDim.x + »threadIdx.x] = 1; }\nvoid f() { k<<<4, 256>>>(d); }",
    );
}
