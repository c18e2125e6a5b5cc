// A warm-up runs on unwritten input, and spare threads add up unwritten shared memory.
#include "../support.cuh"

__global__ void pair_sums(const int *in, int *out, int n) {
    __shared__ int tile[64];
    int i = threadIdx.x;
    if (i < n) tile[i] = in[i];
    __syncthreads();
    int sum = __shfl_xor_sync(0xffffffff, tile[i], 1) + tile[i];
    if (i < n) out[i] = sum;
}

int main() {
    DeviceArray<int> blank(40), in(40, ones), out(40);
    pair_sums<<<1, 64>>>(blank, out, 40);
    pair_sums<<<1, 64>>>(in, out, 40);
    return verdict(out.holds([](int) { return 2; }));
}
