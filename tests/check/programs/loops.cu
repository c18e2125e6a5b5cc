// Kernels that never end, and slow ones that look as if they would not.
#include "cases.cuh"

__global__ void doubling(int *data, int first) {
    __shared__ int sums[64];
    sums[threadIdx.x] = 1;
    for (int step = first; step < 64; step *= 2) { // doubling
        __syncthreads();
        int other = threadIdx.x >= step ? sums[threadIdx.x - step] : 0;
        __syncthreads();
        sums[threadIdx.x] += other + 1;
    }
    data[blockIdx.x * 64 + threadIdx.x] = sums[threadIdx.x];
}
__global__ void search(const int *sorted, int *found, int n) {
    int low = 0, high = n - 1;
    while (low < high) { int middle = (low + high) / 2; if (sorted[middle] < threadIdx.x) low = middle; else high = middle; } // search
    found[threadIdx.x] = low;
}
__global__ void wrong_counter(int *data, int n, int m) {
    int sum = 0;
    for (int i = 0, j = threadIdx.x; i < n; j++) for (int k = 0; k < m; k++) sum += data[k] * j, data[64 + threadIdx.x] = sum; // wrong-counter
}
__global__ void counting_wait(volatile int *data) {
    while (data[0] == 0) data[1]++; // counting-wait
}

// Its registers are the same at the start of every pass.
__global__ void counter_in_memory(int *data, int n) {
    while (atomicAdd(data + threadIdx.x, 0) < n) atomicAdd(data + threadIdx.x, 1);
}
// One block polls a flag that stays the same, while the other counts.
__global__ void late_flag(int *data, int n) {
    if (blockIdx.x == 0) while (atomicAdd(data, 0) == 0) {}
    else for (int i = 1; i <= n; i++) atomicMax(data, i / n);
}
// Only the values in a table tell one pass from the next.
__global__ void odometer(int *data, int digits) {
    for (int i = 0; i < digits;) i = ++data[i] == 10 ? data[i] = 0, i + 1 : 0;
}
__global__ void timed(long cycles) {
    for (long start = clock64(); clock64() - start < cycles;) {}
}

int main(int argc, char **argv) {
    int *data, *other, host[1];
    cudaMalloc(&data, 1 << 20), cudaMalloc(&other, 1 << 20);
    cudaMemset(data, 0, 1 << 20);
    CASE("doubling") doubling<<<4096, 64>>>(data, 0);
    CASE("search") count_up<<<1, 64>>>(data), search<<<1, 64>>>(data, other, 64);
    CASE("wrong-counter") wrong_counter<<<1, 32>>>(data, 4, 10);
    CASE("counting-wait") counting_wait<<<1, 1>>>(data);
    CASE("counter-in-memory") counter_in_memory<<<1, 1>>>(data, 200000);
    CASE("late-flag") late_flag<<<2, 1>>>(data, 200000);
    CASE("odometer") odometer<<<1, 1>>>(data, 5), odometer<<<1, 1>>>(data, 6);
    CASE("timed") timed<<<1, 32>>>(1000000000);
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
}
