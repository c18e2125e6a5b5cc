// Correct programs whose threads share what they write: `sharing NAME SIZE`, with a multiple of 256. Each verifies its
// result and prints OK or WRONG last.
//
//   NAME            SIZE is          threads share by
//   in-place-sums   numbers          a barrier, in global memory
//   tile-sums       numbers          a __syncwarp of half a warp
//   grid-rounds     numbers          grid.sync(), in one cooperative launch
//   set-by-all      numbers          all storing one shared variable
//   relaxation      a grid's side    raising one flag
//   breadth-first   nodes            storing the same level
//   shortest-paths  nodes            reading what others lower atomically
//   sieve           numbers          marking scattered bytes, in many launches
#include <cooperative_groups.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int BLOCK = 256, TILE = 16, ROUNDS = 16, EDGES = 4, FAR = 1 << 30;

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;

    template <class F> Buffer(int count, F value) : host(count) {
        for (int i = 0; i < count; i++) host[i] = value(i);
        cudaMalloc(&device, count * sizeof(T));
        cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    }
    ~Buffer() { cudaFree(device); }

    const std::vector<T> &fetch() {
        cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost);
        return host;
    }
};

static int zero(int) { return 0; }
static int one(int) { return 1; }

__device__ int self() { return blockIdx.x * BLOCK + threadIdx.x; }

__global__ void sum_in_place(int *values, int *sums) {
    int *own = values + blockIdx.x * BLOCK, t = threadIdx.x;
    for (int step = 1; step < BLOCK; step *= 2) {
        if (t % (2 * step) == 0) own[t] += own[t + step];
        __syncthreads();
    }
    if (t == 0) sums[blockIdx.x] = own[0];
}

__global__ void sum_tiles(int *values, int *sums) {
    __shared__ int staged[BLOCK];
    int t = threadIdx.x;
    staged[t] = values[self()];
    for (int step = TILE / 2; step > 0; step /= 2) {
        __syncwarp(0xffffu << (t & TILE));
        if (t % TILE < step) staged[t] += staged[t + step];
    }
    if (t % TILE == 0) sums[self() / TILE] = staged[t];
}

__global__ void pass_along(int *now, int *next, int n) {
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = self(); i < n; i += gridDim.x * BLOCK) next[i] = now[(i + BLOCK + 1) % n] + 1;
        cooperative_groups::this_grid().sync();
        int *done = now;
        now = next, next = done;
    }
}

__global__ void sum_scaled(int *values, int *sums) {
    __shared__ int scale;
    scale = values[blockIdx.x * BLOCK];
    __syncthreads();
    atomicAdd(sums + self() / TILE, scale * values[self()]);
}

__global__ void relax(const int *in, int *out, int *changed, int side) {
    int i = self(), x = i % side;
    out[i] = max(in[i], max(in[x > 0 ? i - 1 : i], in[x + 1 < side ? i + 1 : i]));
    if (out[i] != in[i]) *changed = 1;
}

__global__ void visit(const int *edges, const int *levels, int *next, int *changed, int level) {
    for (int k = 0; k < EDGES && levels[self()] == level; k++) {
        int target = edges[EDGES * self() + k];
        if (levels[target] == FAR) next[target] = level + 1, *changed = 1;
    }
}

__global__ void shorten(const int *edges, int *distances, int *changed) {
    int own = distances[self()];
    for (int k = 0; k < EDGES && own < FAR; k++)
        if (atomicMin(distances + edges[EDGES * self() + k], own + 1) > own + 1) *changed = 1;
}

__global__ void strike(char *composite, int factor, int n) {
    long long multiple = (long long)factor * (factor + self());
    if (multiple < n) composite[multiple] = 1;
}

// Launches until a flag stays down.
template <class F> static void repeat(F launch) {
    Buffer<int> changed(1, zero);
    for (int round = 0; round == 0 || changed.fetch()[0]; round++) {
        cudaMemset(changed.device, 0, sizeof(int));
        launch(round, changed.device);
    }
}

static bool all_are(const std::vector<int> &values, int wanted) {
    return std::all_of(values.begin(), values.end(), [=](int value) { return value == wanted; });
}

static bool run_sums(int n, void (*kernel)(int *, int *), int each) {
    Buffer<int> values(n, one), sums(n / each, zero);
    kernel<<<n / BLOCK, BLOCK>>>(values.device, sums.device);
    return all_are(sums.fetch(), each);
}

static bool run_rounds(int n) {
    Buffer<int> now(n, zero), next(n, zero);
    int blocks;
    cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0);
    void *arguments[] = {&now.device, &next.device, &n};
    cudaLaunchCooperativeKernel((void *)pass_along, blocks, BLOCK, arguments);
    return all_are(now.fetch(), ROUNDS);
}

static bool run_relaxation(int side) {
    Buffer<int> now(side * side, [](int i) { return i % 32; }), next(side * side, zero);
    repeat([&](int, int *changed) {
        relax<<<side * side / BLOCK, BLOCK>>>(now.device, next.device, changed, side);
        std::swap(now.device, next.device);
    });
    return all_are(now.fetch(), 31);
}

static bool run_paths(int n, bool by_levels) {
    auto start = [](int node) { return node == 0 ? 0 : FAR; };
    Buffer<int> edges(EDGES * n, [=](unsigned i) { return (i + 1) * 2654435761u / 64 % n; }), found(n, start), next(n, start);
    repeat([&](int round, int *changed) {
        if (!by_levels) return shorten<<<n / BLOCK, BLOCK>>>(edges.device, found.device, changed);
        visit<<<n / BLOCK, BLOCK>>>(edges.device, found.device, next.device, changed, round);
        cudaMemcpy(found.device, next.device, n * sizeof(int), cudaMemcpyDeviceToDevice);
    });
    std::vector<int> wanted = found.host, queue = {0};
    for (size_t at = 0; at < queue.size(); at++)
        for (int k = 0; k < EDGES; k++)
            if (int target = edges.host[EDGES * queue[at] + k]; wanted[target] == FAR)
                wanted[target] = wanted[queue[at]] + 1, queue.push_back(target);
    return found.fetch() == wanted;
}

static bool run_sieve(int n) {
    Buffer<char> composite(n, zero);
    std::vector<char> wanted(n);
    for (int factor = 2; factor * factor < n; factor++) {
        strike<<<n / factor / BLOCK + 1, BLOCK>>>(composite.device, factor, n);
        for (int multiple = factor * factor; multiple < n; multiple += factor) wanted[multiple] = 1;
    }
    return composite.fetch() == wanted;
}

int main(int argc, char **argv) {
    int size = argc == 3 ? atoi(argv[2]) : 0;
    std::string name = size > 0 && size % BLOCK == 0 ? argv[1] : "";
    bool ok;
    if (name == "in-place-sums") ok = run_sums(size, sum_in_place, BLOCK);
    else if (name == "tile-sums") ok = run_sums(size, sum_tiles, TILE);
    else if (name == "grid-rounds") ok = run_rounds(size);
    else if (name == "set-by-all") ok = run_sums(size, sum_scaled, TILE);
    else if (name == "relaxation") ok = run_relaxation(size);
    else if (name == "breadth-first") ok = run_paths(size, true);
    else if (name == "shortest-paths") ok = run_paths(size, false);
    else if (name == "sieve") ok = run_sieve(size);
    else return fputs("usage: sharing NAME SIZE, as the top of sharing.cu says\n", stderr), 2;
    puts(ok && cudaGetLastError() == cudaSuccess ? "OK" : "WRONG");
}
