// Correct programs for timing a checker: `workloads NAME SIZE`. Each verifies its result and prints OK or WRONG last.
// -DPLANT=RACE, STRAY or UNWRITTEN adds that one mistake to each, in the last thread of the grid.
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

constexpr int TILE = 16, BLOCK = 256, ROUNDS = 256;

enum Mistake { NONE, RACE, STRAY, UNWRITTEN };
#ifndef PLANT
#define PLANT NONE
#endif

__constant__ bool armed;  // set before the last launch

static void arm() {
    bool yes = true;
    if (PLANT != NONE) cudaMemcpyToSymbol(armed, &yes, sizeof yes);
}

__device__ inline bool plants(Mistake mistake) {
    return PLANT == mistake && blockIdx.x == gridDim.x - 1 && blockIdx.y == gridDim.y - 1 &&
           threadIdx.x == blockDim.x - 1 && threadIdx.y == blockDim.y - 1;
}

template <class T> __device__ inline void plant(T *output, int count) {
    if (plants(RACE) && armed) output[0] = -1;
    if (plants(STRAY) && armed) output[count] = -1;
}

__global__ void add(const float *a, const float *b, float *c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && !plants(UNWRITTEN)) c[i] = a[i] + b[i];
    plant(c, n);
}

__global__ void reduce(const int *in, int *total, int n) {
    __shared__ int part[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    part[t] = i < n ? in[i] : 0;
    __syncthreads();
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        if (t < half) part[t] += part[t + half];
        __syncthreads();
    }
    if (t == 0) atomicAdd(total, part[0]);
    plant(total, 1);
}

__global__ void matmul(const float *a, const float *b, float *c, int n) {
    __shared__ float ta[TILE][TILE], tb[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, col = blockIdx.x * TILE + x;
    float sum = 0;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        ta[y][x] = a[row * n + k0 + x];
        tb[y][x] = b[(k0 + y) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += ta[y][k] * tb[k][x];
        __syncthreads();
    }
    if (!plants(UNWRITTEN)) c[row * n + col] = sum;
    plant(c, n * n);
}

__global__ void blur(const int *in, int *out, int n) {
    int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    auto at = [=](int dx, int dy) { return in[(y + dy + n) % n * n + (x + dx + n) % n]; };
    if (!plants(UNWRITTEN)) out[y * n + x] = (at(0, 0) + at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1)) & 1023;
    plant(out, n * n);
}

__global__ void scatter(const int *keys, int *bins, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&bins[keys[i]], 1);
    plant(bins, 65536);
}

// With RACE every access of this kernel races, where otherwise none does.
__global__ void contend(volatile int *counts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    for (int round = 0; round < ROUNDS; round++) counts[PLANT == RACE ? i % 65536 : i] += 1;
}

static unsigned next_random() {
    static unsigned state = 12345;
    return (state = state * 1664525 + 1013904223) >> 8;
}

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;
    // An output starts as zeros, which is to say as numbers below 1.
    Buffer(size_t count, unsigned below) : host(count) {
        for (T &value : host) value = next_random() % below;
        cudaMalloc(&device, count * sizeof(T));
        if (PLANT == UNWRITTEN && below == 1) count--;
        cudaMemcpy(device, host.data(), count * sizeof(T), cudaMemcpyHostToDevice);
    }
    ~Buffer() { cudaFree(device); }
    void fetch() { cudaMemcpy(host.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost); }
};

static int blocks(int n) { return (n + BLOCK - 1) / BLOCK; }

static bool run_add(int n, int launches) {
    Buffer<float> a(n, 100), b(n, 100), c(n, 1);
    for (int i = 0; i < launches; i++) {
        if (i == launches - 1) arm();
        add<<<blocks(n), BLOCK>>>(a.device, b.device, c.device, n);
    }
    c.fetch();
    for (int i = 0; i < n; i++)
        if (c.host[i] != a.host[i] + b.host[i]) return false;
    return true;
}

static bool run_reduce(int n) {
    Buffer<int> in(n, 8), total(1, 1);
    arm();
    reduce<<<blocks(n), BLOCK>>>(in.device, total.device, n);
    total.fetch();
    int wanted = 0;
    for (int value : in.host) wanted += value;
    return total.host[0] == wanted;
}

static bool run_matmul(int n) {
    Buffer<float> a(n * n, 8), b(n * n, 8), c(n * n, 1);
    arm();
    matmul<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(a.device, b.device, c.device, n);
    c.fetch();
    for (int row = 0; row < n; row++) {
        int col = next_random() % n;
        float wanted = 0;
        for (int k = 0; k < n; k++) wanted += a.host[row * n + k] * b.host[k * n + col];
        if (c.host[row * n + col] != wanted) return false;
    }
    return true;
}

static bool run_blur(int n, int steps) {
    Buffer<int> a(n * n, 1024), b(n * n, 1);
    unsigned wanted = 0, got = 0;  // each step multiplies the sum by five, modulo 1024
    for (int value : a.host) wanted += value;
    for (int step = 0; step < steps; step++, wanted *= 5) {
        if (step == steps - 1) arm();
        blur<<<dim3(n / TILE, n / TILE), dim3(TILE, TILE)>>>(a.device, b.device, n);
        std::swap(a.device, b.device);
    }
    a.fetch();
    for (int value : a.host) got += value;
    return got % 1024 == wanted % 1024;
}

static bool run_scatter(int n) {
    Buffer<int> keys(n, 65536), bins(65536, 1);
    arm();
    scatter<<<blocks(n), BLOCK>>>(keys.device, bins.device, n);
    bins.fetch();
    for (int key : keys.host) bins.host[key]--;
    for (int left : bins.host)
        if (left) return false;
    return true;
}

static bool run_contend(int accesses) {
    int n = accesses / (2 * ROUNDS);
    Buffer<int> counts(n, 1);
    contend<<<blocks(n), BLOCK>>>(counts.device);
    counts.fetch();
    return counts.host[0] == ROUNDS;
}

int main(int argc, char **argv) {
    std::string name = argc == 3 ? argv[1] : "";
    int size = argc == 3 ? atoi(argv[2]) : 0;
    bool ok;
    if (name == "add") ok = run_add(size, 1);
    else if (name == "launches") ok = run_add(1024, size);
    else if (name == "reduce") ok = run_reduce(size);
    else if (name == "matmul") ok = run_matmul(size);  // SIZE: a multiple of 16
    else if (name == "blur") ok = run_blur(size, 20);  // SIZE: a multiple of 16
    else if (name == "scatter") ok = run_scatter(size);
    else if (name == "contend") ok = run_contend(size);  // SIZE: a multiple of 131072
    else return fputs("usage: workloads add|launches|reduce|matmul|blur|scatter|contend SIZE\n", stderr), 2;
    puts(ok && cudaGetLastError() == cudaSuccess ? "OK" : "WRONG");
}
