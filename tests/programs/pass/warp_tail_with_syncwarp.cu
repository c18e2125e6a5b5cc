// The last warp of a reduction, with each read and write kept apart.
#include "../support.cuh"

__global__ void reduce(const int *in, int *out) {
    __shared__ int part[64];
    int t = threadIdx.x;
    part[t] = in[t];
    __syncthreads();
    if (t >= 32) return;
    int sum = part[t];
    for (int d = 32; d > 0; d /= 2) {
        sum += part[t + d];
        __syncwarp(); //~ without: shared-race
        part[t] = sum;
        __syncwarp(); //~ without: shared-race
    }
    if (t == 0) *out = sum;
}

int main() {
    DeviceArray<int> in(64, indices), out(1);
    reduce<<<1, 64>>>(in, out);
    return verdict(*out.download() == 63 * 32);
}
