// The tile has room for a halo that no thread fills.
#include "../../support.cuh"

__global__ void blur(const float *in, float *out) {
    __shared__ float tile[34];
    int t = threadIdx.x + 1, i = blockIdx.x * 32 + threadIdx.x;
    tile[t] = in[i];
    __syncthreads();
    out[i] = (tile[t - 1] + tile[t] + tile[t + 1]) / 3; //~ uninitialized-read
}

int main() {
    DeviceArray<float> in(64, indices), out(64);
    blur<<<2, 32>>>(in, out);
    out.print();
}
