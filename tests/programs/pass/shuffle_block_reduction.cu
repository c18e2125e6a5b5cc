// Warps reduce by shuffles, and the first warp reduces their results.
#include "../support.cuh"

__device__ int warp_sum(int value) {
    for (int d = warpSize / 2; d > 0; d /= 2) value += __shfl_down_sync(0xffffffff, value, d);
    return value;
}

__global__ void sum(const int *in, int *out, int n) {
    __shared__ int sums[32];
    int i = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    int value = warp_sum(i < n ? in[i] : 0);
    if (lane == 0) sums[warp] = value;
    __syncthreads(); //~ without: shared-race
    value = threadIdx.x < blockDim.x / 32 ? sums[lane] : 0;
    if (warp == 0) value = warp_sum(value);
    if (threadIdx.x == 0) atomicAdd(out, value); //~ without: global-race
}

int main() {
    DeviceArray<int> in(700, indices), out(1, zeros);
    sum<<<6, 128>>>(in, out, 700);
    return verdict(*out.download() == 699 * 350);
}
