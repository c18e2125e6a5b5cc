//! Mistakes behind macros, brackets and references.

use super::seen::seen;

#[test]
fn a_quotient_is_found_in_a_macro_and_on_the_host() {
    let zero = seen("zero-result", "d");
    zero.edits("#define THIRD (1«→.0f» / 3)\n__global__ void k(float *v) { *v *= THIRD; } //1");
    zero.edits("__global__ void k(float *v, float by) { *v *= by; } //1\nvoid f(int n) { float by = n / 8«→.0f»; k<<<4, 256>>>(d, by); }");
}

#[test]
fn macros_are_edited_in_their_arguments_or_their_body_or_else_written_out() {
    seen("global-race", "d").edits(
        "#define EACH(i, n) for (int i = blockIdx.x * blockDim.x + threadIdx.x; \\
             i < (n); i += «blockDim.x→blockDim.x * gridDim.x») // all
         __global__ void k(int *d, int n) { EACH(j, n) d[j] += 1; } //1
         void f() { k<<<4, 256>>>(d, n); }",
    );
    seen("global-race", "d").in_rows().edits(
        "#define AT(row, column, step) ((row) * (step) + (column))
         #define CELL(row, column, step) d[AT(row, column, step)]
         __global__ void k(int *d, int w, int h) { INDEX int j = blockIdx.y * blockDim.y + threadIdx.y;
           if (i < w && j < h) CELL(j, i, «h→w») = 1; } //1
         void f() { k<<<g, b>>>(d, w, h); }",
    );
    seen("unwritten-output", "d")
        .edits("#define PARTS(n) ((n) / 256)\nvoid f(int n) { inc<<<«PARTS(n)→((n + 255) / 256)», 256>>>(d, n); }");
}

#[test]
fn brackets_are_added_where_they_were_meant() {
    let stray = seen("out-of-bounds", "d");
    stray.edits("#define ALL «N + 2→(N + 2)»\nvoid f() { int *d; cudaMalloc(&d, ALL * sizeof(int)); } //1");
    stray.edits("void f(int n) { int *d; cudaMalloc(&d, «n + 1→(n + 1)» * sizeof(int)); } //1");
    seen("unwritten-output", "d").edits("void f() { dim3 b = «→dim3»(16, 16); inc<<<4, b>>>(d, n); }");
}

#[test]
fn references_and_members_are_followed() {
    seen("use-after-free", "d")
        .edits("void f(int *d) { View view{d}; «cudaFree(d); →»//1\n{} k<<<4, 256>>>(view);«→ cudaFree(d);» }");
    seen("out-of-bounds", "d").given(&[0, 800]).edits(
        "__global__ void k(int *v, int n) { INDEX «→if (i < n) »put(v, i); } //1\nvoid f(int n) { k<<<n / 256 + 1, 256>>>(d, n); }",
    );
    seen("global-race", "d")
        .edits("__device__ void join(Group &group) { «group.size += 2→atomicAdd(&group.size, 2)»; } //1");
    seen("global-race", "d")
        .edits("struct G { int *all; }; __global__ void k(G g) { «g.all[0]++→atomicAdd(&g.all[0], 1)»; } //1");
    seen("invalid-free", "d")
        .edits("template <class T> struct P { ~P() { cudaFree(p); } }; //1\nvoid f(P<int>«→&» p) {}");
    seen("global-race", "d").edits("__global__ void k(Body *all) { INDEX Body &one = all[i];\none.x += 2; } //1");
    seen("out-of-bounds", "d").given(&[0, 800]).edits(
        "__global__ void k(Body *all, int n) { INDEX«→ if (i >= n) return;» Body &one = all[i];
           one.x += 2; } //1
         void f(int n) { k<<<n / 256 + 1, 256>>>(d, n); }",
    );
    seen("uninitialized-read", "d_b").edits(
        "struct Layer { std::vector<int> w, b; int *d_w, *d_b; void send() { cudaMalloc(&d_w, 8); cudaMalloc(&d_b, 4);
           {} cudaMemcpy(d_w, w.data(), 8, kind);«→ cudaMemcpy(d_b, b.data(), 4, cudaMemcpyHostToDevice);» } };",
    );
    seen("uninitialized-read", "d.all").edits(
        "struct Both { int *all; Both() { cudaMalloc(&all, 4); } void send() { cudaMemcpy(all, h, 4, cudaMemcpyDefault); } };
         void f() { Both c, d; c.send(); «→d.send(); »for (;;) { inc<<<4, 256>>>(d.get(), 1); } }",
    );
    seen("missing-shared-memory", "raw").edits(
        "__global__ void k() { extern __shared__ char raw[]; double *s = (double *)raw;
           s[threadIdx.x] = 1; } //1
         void f() { k<<<4, 256«→, 256 * sizeof(double)»>>>(); }",
    );
    seen("shared-race", "s").edits(
        "__device__ void order(int &a, int &b) { swap(a, b); } //1
         __global__ void k() { __shared__ int s[9]; for (;;) { order(s[i], s[i + 1]);«→ __syncthreads();» } } //2
         void f() { k<<<4, 256>>>(); }",
    );
}
