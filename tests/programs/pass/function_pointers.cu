// The host fetches a device function's address and passes it back.
#include "../support.cuh"

typedef int (*Operation)(int);

__device__ int twice(int x) { return 2 * x; }
__device__ int square(int x) { return x * x; }
__device__ int negate(int x) { return -x; }
__device__ Operation table[] = {twice, square}, chosen = negate;

__global__ void apply(int *data, Operation last) {
    int t = threadIdx.x;
    data[t] = last(table[t % 2](data[t]));
}

int main() {
    Operation last;
    cudaMemcpyFromSymbol(&last, chosen, sizeof last);
    DeviceArray<int> data(48, indices);
    apply<<<1, 48>>>(data, last);
    return verdict(data.holds([](int i) { return i % 2 ? -i * i : -2 * i; }));
}
