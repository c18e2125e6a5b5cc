//! Sizes, copies, pointers and starting values.

use super::seen::{in_kernel, seen};

#[test]
fn memory_is_followed_through_wrappers_and_members() {
    seen("uninitialized-read", "d").edits(
        "__global__ void k(int *sum) { atomicAdd(sum, 1); } //1
         void f(int n) { int *c = room<int>(9), *d = room<int>(n); «→cudaMemset(d, 0, n * sizeof(int)); »k<<<4, 256>>>(d); }",
    );
    seen("result-not-copied", "d").edits(
        "void fetch(void *to, void *from, size_t bytes) { CHECK(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)); } //1
         void f(int n) { std::vector<int> h(n); int *d = room<int>(n); fetch(h.data(), d, «n→n * sizeof(int)»); }",
    );
    seen("out-of-bounds", "d.items").edits(
        "struct Bag { float *items; };
         void make(Bag &bag, int n) { cudaMalloc(&bag.items, «n→n * sizeof(float)»); }",
    );
    seen("bad-copy", "d").edits(
        "void f(std::vector<int> h, int *d) { cudaMemcpy(d, h.data(), «sizeof(h)→h.size() * sizeof(int)», kind); } //1",
    );
    seen("bad-copy", "d").edits("void f() { int h[9], *d = room<int>(9);\ncudaMemcpy(h, «&→»d, sizeof h, kind); } //1");
    seen("out-of-bounds", "v").edits("void make(int *«→&»p) { cudaMalloc(&p, 4); }");
}

#[test]
fn a_copy_of_the_wrong_buffer_is_mended_and_not_added_to() {
    seen("result-not-copied", "d_b").edits(
        "void f(int *h_b) { int *d_a = room<int>(9), *d_b = room<int>(9);
         k<<<4, 256>>>(d_a, d_b);
         cudaMemcpy(h_b, «d_a→d_b», 36, cudaMemcpyDeviceToHost); }",
    );
    seen("uninitialized-read", "d_b").edits(
        "void f(int *h_a, int *h_b) { int *d_a = room<int>(9), *d_b = room<int>(9);
         cudaMemcpy(d_a, h_a, 36, cudaMemcpyHostToDevice); cudaMemcpy(«d_a→d_b», h_b, 36, cudaMemcpyHostToDevice);
         k<<<4, 256>>>(d_a, d_b); }",
    );
}

#[test]
fn host_memory_and_symbols_reach_the_device() {
    seen("host-pointer-on-device", "v").edits(
        "void f() { int v[9]; «→int *d_v; cudaMalloc(&d_v, sizeof(v)); cudaMemcpy(d_v, v, sizeof(v), cudaMemcpyHostToDevice); »\
         inc<<<4, 256>>>(«v→d_v», 9);«→ cudaMemcpy(v, d_v, sizeof(v), cudaMemcpyDeviceToHost); cudaFree(d_v);» }",
    );
    seen("host-pointer-on-device", "v").edits(
        "__device__ int v[9];
         void f() { «→int *v_address; cudaGetSymbolAddress((void **)&v_address, v); »inc<<<4, 256>>>(v«→_address», 9); }",
    );
    seen("bad-copy", "v")
        .edits("__constant__ int v[9];\nvoid f(int *h) { cudaMemcpy«→ToSymbol»(v, h, 36«, kind→»); } //1");
    seen("device-pointer-on-host", "d").edits("int f() { int *d; cudaMalloc«→Managed»(&d, 4);\nreturn *d; } //1");
}

#[test]
fn a_shared_array_is_cleared_whole_unless_the_rest_goes_unused_too() {
    let (unset, start) = (seen("uninitialized-read", "s"), "__shared__ int s[512];");
    let whole = "for (int entry = threadIdx.x; entry < 512; entry += blockDim.x) s[entry] = 0;";
    in_kernel(&unset, &format!("{start} «s[threadIdx.x] = 0;→{whole}» __syncthreads(); atomicAdd(&s[*v], 1);"));
    in_kernel(
        &unset,
        &format!(
            "{start} s[threadIdx.x] = 0; __syncthreads(); atomicAdd(&s[*v], 1); __syncthreads(); *w = s[threadIdx.x];"
        ),
    );
}

#[test]
fn rows_structs_and_strings_get_their_bytes() {
    let short = seen("result-not-copied", "h");
    short.edits(
        "void f(int *h, int *g) { cudaMemcpy2D(h, «w→w * sizeof(int)», g, pitch, «w→w * sizeof(int)», 4, kind); } //1",
    );
    short.edits("struct P { float x, y; };\nvoid f(P *h, P *g) { cudaMemcpy(h, g, n * sizeof(«float→P»), kind); } //1");
    short.edits("struct P { float x, y; };\nvoid f(P *h, P *g) { cudaMemcpy(h, g, 2 * n * sizeof(float), kind); } //1");
    short.edits("typedef double real;\nvoid f(real *h) { cudaMemcpy(h, g, n * sizeof(«float→real»), kind); } //1");
    let refused = seen("bad-copy", "h");
    refused.edits("void f() { cudaMemcpy2D(g, pitch, h, «pitch→bytes», bytes, 4, cudaMemcpyHostToDevice); } //1");
    refused.edits("void f(std::vector<int> h) { cudaMemcpy(g, «&h→h.data()», h.size() * sizeof(int), kind); } //1");
    let stray = seen("out-of-bounds", "d");
    stray.edits(
        "void f(char *s) { char *d; cudaMalloc(&d, strlen(s)«→ + 1»); cudaMemcpy(d, s, strlen(s)«→ + 1», kind); }",
    );
    stray.edits(
        "void f(int n) { char *h = new char[3 * n], *d; cudaMalloc(&d, «n→3 * n * sizeof(char)»);
         cudaMemcpy(d, h, «n→3 * n * sizeof(char)», kind); }",
    );
}

#[test]
fn inner_pointers_come_to_lead_to_the_device() {
    let (host, kernel) = (
        seen("host-pointer-on-device", "k"),
        "struct Bag { int *items; };
        __global__ void k(Bag *bag) { bag->items[0] = 1; } //1\n",
    );
    host.edits(&format!(
        "{kernel}void f(Bag h) {{ Bag *g = room<Bag>(1); int *c = room<int>(9);
         cudaMemcpy(c, h.items, 36, kind); cudaMemcpy(g, &h, sizeof h, kind);
         {{ «→cudaMemcpy(&g->items, &c, sizeof(c), cudaMemcpyHostToDevice); »k<<<1, 1>>>(g); }} }}"
    ));
    host.edits(&format!(
        "{kernel}void f(Bag *g) {{ «g->items = new int[9]→cudaMallocManaged(&g->items, 9 * sizeof(int))»;
         k<<<1, 1>>>(g); «delete[] g->items→cudaFree(g->items)»; }}"
    ));
    seen("host-pointer-on-device", "inc").edits(
        "void f(host_vector<int> h) { device_vector<int> g = h; inc<<<1, 9>>>(raw_pointer_cast(«h→g».data()), 9); }",
    );
    seen("out-of-bounds", "items")
        .edits("struct Bag { int *items; Bag() { «int *items; →»cudaMalloc(&items, 4 * sizeof(int)); } };");
}

#[test]
fn what_is_used_in_each_pass_is_prepared_in_each_pass() {
    let unset = seen("uninitialized-read", "d");
    let (count, start) = ("__global__ void k(int *v) { atomicAdd(v, 1); } //1\n", "int *d = room<int>(n);");
    let (clear, fetch) =
        ("cudaMemset(d, 0, n * sizeof(int));", "cudaMemcpy(h, d, n * sizeof(int), cudaMemcpyDefault);");
    unset.edits(&format!(
        "{count}void f(int n) {{ {start} while (more()) {{ «→{clear} »k<<<4, 256>>>(d); {fetch} }} }}"
    ));
    unset.edits(&format!(
        "{count}void f(int n) {{ {start} «→{clear} »while (more()) {{ k<<<4, 256>>>(d); }} {fetch} }}"
    ));
    unset.edits(&format!(
        "{count}struct S {{ int *d, n; void make() {{ cudaMalloc(&d, n * sizeof(int)); }}
         int *go() {{ int *h; «→{clear} »k<<<4, 256>>>(d); {fetch} return h; }} }};
         void f() {{ S s; show(s.go()); }}"
    ));
    let with_host = "void f(int n, int *h_in) { int *d_in = room<int>(n); while (more()) {";
    seen("uninitialized-read", "d_in").edits(&format!(
        "{with_host} h_in[0]++; «→cudaMemcpy(d_in, h_in, n * sizeof(int), cudaMemcpyHostToDevice); »inc<<<4, 256>>>(d_in, n); }} }}"
    ));
    seen("result-not-copied", "d_in").edits(&format!(
        "{with_host} inc<<<4, 256>>>(d_in, n);«→ cudaMemcpy(h_in, d_in, n * sizeof(int), cudaMemcpyDeviceToHost);» show(h_in); }} }}"
    ));
    seen("uninitialized-read", "k")
        .edits("__global__ void k() { int sum; for (;;) { «→sum = 0; »for (;;) sum += 1; //1\nshow(sum); } }");
    seen("uninitialized-read", "k")
        .edits("__global__ void k() { int sum«→ = 0»; for (;;) { sum += 1; //1\nshow(sum); } }");
}

#[test]
fn a_start_is_the_value_that_changes_nothing_or_the_hosts_own() {
    seen("uninitialized-read", "top").edits(
        "__global__ void k() { __shared__ int top;«→ if (threadIdx.x == 0) top = INT_MIN; __syncthreads();» atomicMax(&top, 1); } //1
         void f() { k<<<4, 256>>>(); }",
    );
    seen("uninitialized-read", "d_sum").edits(
        "__global__ void k(int *v) { atomicAdd(v, 1); } //1
         void f() { int sum = 100, *d_sum; cudaMalloc(&d_sum, 4); «→cudaMemcpy(d_sum, &sum, 4, cudaMemcpyHostToDevice); »k<<<4, 256>>>(d_sum); }",
    );
}

#[test]
fn after_a_swap_the_result_is_behind_the_inputs_pointer() {
    for swap in ["std::swap(a, d);", "int *t = a; a = d; d = t;"] {
        seen("result-not-copied", "d").edits(&format!(
            "__global__ void k(int *in, int *out) {{ *out = *in; }}
             void f() {{ for (;;) {{ k<<<4, 256>>>(a, d); {swap} }} cudaMemcpy(h, «d→a», 4, cudaMemcpyDefault); }}"
        ));
    }
}

#[test]
fn a_sum_under_a_timing_loop_is_cleared_for_each_launch_or_not_at_all() {
    let timed = |update: &str, clear: &str| {
        seen("uninitialized-read", "d").edits(&format!(
            "__global__ void k(int *v) {{ for (;;) {update}; }} //1
             void f(int n) {{ int *d = room<int>(n); for (int run = 0; run < 9; run++) {{ {clear}k<<<4, 256>>>(d); }} }}"
        ));
    };
    timed("v[i] += 1", "«→cudaMemset(d, 0, n * sizeof(int)); »");
    timed("atomicAdd(v, 1)", "");
}

#[test]
fn a_copy_back_follows_its_launch() {
    seen("unwritten-output", "d").edits(
        "void f(int *h) { int *d; cudaMalloc(&d, n * sizeof(int)); «cudaMemcpy(h, d, n * sizeof(int), kind); →»fill<<<4, 256>>>(d);«→ cudaMemcpy(h, d, n * sizeof(int), kind);» }",
    );
}
