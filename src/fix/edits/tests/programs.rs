//! Programs as people write them: with wrappers, macros, members, and several statements on a line.
//!
//! `«old→new»` marks what the best edit must change. A program with no such mark must get no edit.

use regex::Regex;
use serde_json::{Value, from_value, json};

use crate::findings::Run;
use crate::fix::search::candidates;
use crate::fix::source::Source;

const PRELUDE: &str = "
template <class T> T *room(size_t n) { T *d; CHECK(cudaMalloc(&d, n * sizeof(T))); return d; }
__global__ void inc(int *v, int n) { INDEX if (i < n) v[i]++; }
";

/// What the run showed. The finding's lines are those with `//1`, `//2` and `<<<`.
#[derive(Clone)]
struct Seen {
    mode: &'static str,
    /// The memory that the finding is about. If it starts with `d`, it is a buffer of 800 elements from the last `cudaMalloc`.
    about: &'static str,
    cause: Value,
    grid: [u32; 3],
    block: [u32; 3],
    /// Each is the buffer if it is 0, and otherwise that number.
    arguments: &'static [u32],
}

fn seen(mode: &'static str, about: &'static str) -> Seen {
    Seen { mode, about, cause: Value::Null, grid: [4, 1, 1], block: [256, 1, 1], arguments: &[] }
}

impl Seen {
    fn caused_by(self, cause: Value) -> Self {
        Self { cause, ..self }
    }

    fn given(self, arguments: &'static [u32]) -> Self {
        Self { arguments, ..self }
    }

    fn in_rows(self) -> Self {
        Self { grid: [3, 2, 1], block: [16, 16, 1], ..self }
    }

    fn run(&self, text: &str) -> Run {
        let place = |mark: &str| {
            let (row, _) = text.lines().enumerate().filter(|(_, line)| line.contains(mark)).last()?;
            Some(json!({"file": "a.cu", "line": row + 1, "label": ""}))
        };
        let mut locations: Vec<_> = ["//1", "//2", "<<<"].into_iter().filter_map(place).collect();
        locations.dedup();
        let finding = json!({"mode": self.mode, "severity": "error", "message": "", "about": {"memory": self.about},
            "notes": [],
            "locations": locations, "cause": self.cause, "fix": "", "count": 1, "consequences": [], "story": []});
        let argument =
            |&number: &u32| if number == 0 { json!({"buffer": self.about}) } else { json!({"number": number}) };
        let launch = json!({"kernel": "k", "location": place("<<<"), "count": 1, "touches": [],
            "arguments": Vec::from_iter(self.arguments.iter().map(argument)),
            "shape": {"grid": self.grid, "block": self.block, "shared": 0, "cooperative": false}});
        let buffer = json!({"name": self.about, "memory": "device", "location": place("cudaMalloc("), "bytes": 3200,
            "element": 4, "uploaded": 0, "read": 0, "written": 0, "copied_back": 0, "map": []});
        let buffers = Vec::from_iter(self.about.starts_with('d').then_some(buffer));
        let mut run = Run::default();
        run.diagnosis.account =
            from_value(json!({"calls": [], "launches": [launch], "buffers": buffers, "omitted": 0})).unwrap();
        run.diagnosis.findings.push(from_value(finding).unwrap());
        run
    }

    #[track_caller]
    fn edits(&self, marked: &str) {
        let whole = format!("{PRELUDE}{marked}\n").replace("INDEX", super::INDEX);
        let [before, after] =
            ["$1", "$2"].map(|side| Regex::new("«([^→]*)→([^»]*)»").unwrap().replace_all(&whole, side));
        for ending in ["\n", "\r\n"] {
            let [before, after] = [&before, &after].map(|text| text.replace('\n', ending));
            let (run, sources) = (self.run(&before), [Source::new("a.cu", before.clone().into())]);
            let best = candidates(&sources, &["a.cu".into()], &run.diagnosis.findings[0], &run).into_iter().next();
            assert_eq!(best.map_or(before, |mut best| best.edited.remove(0).text), after);
        }
    }
}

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

fn in_kernel(seen: &Seen, body: &str) {
    seen.edits(&format!(
        "__global__ void k(int *v, int *w, int n) {{ {body} }} //1\nvoid f() {{ k<<<4, 256>>>(d, c, count); }}"
    ));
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
fn a_quotient_is_found_in_a_macro_and_on_the_host() {
    let zero = seen("zero-result", "d");
    zero.edits("#define THIRD (1«→.0f» / 3)\n__global__ void k(float *v) { *v *= THIRD; } //1");
    zero.edits("__global__ void k(float *v, float by) { *v *= by; } //1\nvoid f(int n) { float by = n / 8«→.0f»; k<<<4, 256>>>(d, by); }");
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
fn a_count_is_made_to_agree_with_the_grid_and_the_buffer() {
    seen("unwritten-output", "d").given(&[0, 40]).edits(
        "void f() { int w = 40, h = 20, *d = room<int>(w * h); inc<<<(w * h + 255) / 256, 256>>>(d, «w→w * h»); }",
    );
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
fn after_a_swap_the_result_is_behind_the_inputs_pointer() {
    for swap in ["std::swap(a, d);", "int *t = a; a = d; d = t;"] {
        seen("result-not-copied", "d").edits(&format!(
            "__global__ void k(int *in, int *out) {{ *out = *in; }}
             void f() {{ for (;;) {{ k<<<4, 256>>>(a, d); {swap} }} cudaMemcpy(h, «d→a», 4, cudaMemcpyDefault); }}"
        ));
    }
}

#[test]
fn a_copy_back_follows_its_launch() {
    seen("unwritten-output", "d").edits(
        "void f(int *h) { int *d; cudaMalloc(&d, n * sizeof(int)); «cudaMemcpy(h, d, n * sizeof(int), kind); →»fill<<<4, 256>>>(d);«→ cudaMemcpy(h, d, n * sizeof(int), kind);» }",
    );
}
