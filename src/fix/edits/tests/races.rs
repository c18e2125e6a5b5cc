//! Races, and the barriers and atomics that cure them.

use serde_json::json;

use super::seen::{Seen, in_kernel, seen};

#[test]
fn one_line_may_hold_both_sides_of_a_race() {
    let race = seen("shared-race", "s");
    in_kernel(&race, "__shared__ int s[256]; int t = threadIdx.x; s[t] = v[t]; «→__syncthreads(); »v[t] = s[255 - t];");
    in_kernel(
        &race,
        "__shared__ int s[64]; int t = threadIdx.x; \
         if (t < 32) { «s[t] += s[t + 16];→{ int other = s[t + 16]; __syncwarp(); s[t] += other; __syncwarp(); }» }",
    );
    seen("missing-sync", "inc").edits(
        "int main() { cudaDeviceSynchronize(); inc<<<4, 256>>>(d, 1);«→ cudaDeviceSynchronize();» puts(\"\"); }",
    );
}

#[test]
fn a_decision_is_left_to_the_atomic() {
    let race = seen("global-race", "d");
    in_kernel(&race, "«int old = *v; →»«*v = old + n→atomicAdd(v, n)»;");
    in_kernel(&race, "int old = *v; *v = old + n; *w = old;");
    in_kernel(&race, "w[«*v→atomicAdd(v, 1)»] = n;« (*v)++;→»");
    in_kernel(&race, "if («!v[n]→atomicCAS(&v[n], 0, 1) == 0») { «v[n] = 1; →»atomicAdd(w, 1); }");
    in_kernel(
        &race,
        "int old = «*v→atomicAdd(v, 0)»; «→for (int seen; (seen = »atomicCAS(v, old, old + n)«→) != old;) old = seen»;",
    );
    in_kernel(&race, "int old = *v, next = old + n; atomicCAS(v, old, next);");
}

#[test]
fn races_that_an_atomic_or_a_wait_would_only_hide() {
    seen("stream-race", "d").caused_by(json!({"kind": "same-part-in-each-stream"})).edits(
        "void f(int *d) { for (int s = 0; s < 4; s++) { cudaMemcpyAsync(d + s * n, h, bytes, kind, streams[s]);
         inc<<<4, 256, 0, streams[s]>>>(«d→d + s * n», n); } }",
    );
    seen("shared-race", "own").edits(
        "__global__ void k(int *v) { INDEX «__shared__ →»int own; own = 0;\nown += v[i]; v[i] = own; } //1\nvoid f() { k<<<4, 256>>>(d); }",
    );
    seen("shared-race", "second").edits(
        "__global__ void k() { extern __shared__ int first[];
           «extern __shared__ int second[]→int *second = &first[blockDim.x]»; }\nvoid f() { k<<<4, 256>>>(); }",
    );
    Seen { grid: [800, 1, 1], ..seen("global-race", "d") }.edits(
        "__global__ void k(int *out) { __shared__ int s[9];\nout[«0→blockIdx.x»] = s[0]; } //1\nvoid f() { k<<<800, 256>>>(d); }",
    );
    seen("global-race", "d")
        .edits("void f(int *a, int *d) { while (more()) { step<<<4, 256>>>(a, d); «a = d;→auto previous = a; a = d; d = previous;» } }");
    seen("global-race", "sum").edits(
        "__global__ void k(int *sum) { auto grid = cg::this_grid(); atomicAdd(sum, 1); //1
           «__syncthreads→grid.sync»();
           use(*sum); } //2",
    );
    let line = |line: u32| json!({"file": "a.cu", "line": line});
    seen("shared-race", "s").caused_by(json!({"kind": "missing-barrier", "after": line(6), "before": line(7)})).edits(
        "__device__ void put(int *t) { t[threadIdx.x] = 1; } //1
         __device__ int get(int *t) { return t[0]; } //2
         __global__ void k() { __shared__ int s[256]; put(s);
         {} «→__syncthreads(); »get(s); }
         void f() { k<<<4, 256>>>(); }",
    );
}

#[test]
fn shares_of_a_sum_or_a_minimum_are_joined() {
    seen("global-race", "d").edits(
        "__global__ void k(int *out) { int sum = 0; for (int c = threadIdx.x; c < 9; c += blockDim.x) sum += c;
           «out[blockIdx.x] = sum→atomicAdd(&out[blockIdx.x], sum)»; } //1
         void f() { k<<<4, 256>>>(d); }",
    );
    seen("divergent-barrier", "s").edits(
        "__global__ void k(float *v, int n) { INDEX «if (i >= n) return; →»s[t] = «v[i]→i < n ? v[i] : INFINITY»;
           if (t < 4 && s[t + 4] < s[t]) s[t] = s[t + 4]; }
         void f() { k<<<4, 256>>>(d, n); }",
    );
}

#[test]
fn a_block_waits_for_all_of_its_table_and_its_sum() {
    seen("uninitialized-read", "s").edits(
        "__global__ void k(int *t) { __shared__ int s[512]; «s[threadIdx.x] = t[threadIdx.x]→for (int entry = threadIdx.x; entry < 512; entry += blockDim.x) s[entry] = t[entry]»;
           use(s[key()]); } //1
         void f() { k<<<4, 256>>>(d); }",
    );
    seen("shared-race", "sum").edits(
        "__global__ void k() { __shared__ int sum; for (int j = threadIdx.x; j < 9; j++) atomicAdd(&sum, j); //1
           {} «→__syncthreads(); »use(sum); }
         void f() { k<<<4, 256>>>(); }",
    );
}

#[test]
fn an_atomic_is_not_left_to_count_the_same_thing_twice() {
    let racing = |body: &str| {
        let text = format!("__global__ void k(int *v, int *sum) {{ {body} }} //1\nvoid f() {{ k<<<4, 256>>>(d, e); }}");
        seen("global-race", "d").edits(&text);
    };
    racing("__shared__ int s[9]; s[threadIdx.x] = 1; «*sum += s[0]→if (threadIdx.x == 0) atomicAdd(sum, s[0])»;");
    let each = "for (int i = «→blockIdx.x * blockDim.x + »threadIdx.x; i < 9; i += blockDim.x«→ * gridDim.x»)";
    racing(&format!("{each} v[i] += 1;"));
    racing(&format!("{each} «*sum += v[i]→atomicAdd(sum, v[i])»;"));
    seen("global-race", "d")
        .caused_by(json!({"kind": "unused-block-axis", "axis": "y"}))
        .edits("void f() { inc<<<4, dim3(256, «4→1»)>>>(d, n); }");
}

#[test]
fn a_scan_gets_a_barrier_and_no_atomic() {
    let line = |line: u32| json!({"file": "a.cu", "line": line});
    seen("global-race", "d").caused_by(json!({"kind": "missing-barrier", "after": line(5), "before": line(6)})).edits(
        "__global__ void k(int *a) { int t = threadIdx.x; a += blockIdx.x * 256;
           {} int left = t > 0 ? a[t - 1] : 0; //1
           {} «→__syncthreads(); »a[t] += left; } //2
         void f() { k<<<4, 256>>>(d); }",
    );
}

#[test]
fn a_running_sum_gets_no_barrier() {
    let in_place = |body: &str| seen("shared-race", "s").edits(&format!("__global__ void k(int *s) {{ {body} }} //1"));
    in_place("s[i] += s[i - 1];");
    in_place("«→int value = s[i - 1]; __syncthreads(); »s[i] -= «s[i - 1]→value»;");
}
