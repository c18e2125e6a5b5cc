// An element comes from the tile or from global memory, where a wrong stride leaps into another array.
#include "../../support.cuh"

__global__ void gather(const int *in, int *out, int near, int stride) {
    __shared__ int tile[2];
    int i = threadIdx.x;
    tile[i] = in[i];
    __syncthreads();
    out[i] = *(i < near ? &tile[i ^ 1] : &in[i * stride]); //~ out-of-bounds
}

int main() {
    DeviceArray<int> in(128, ones), out(8192, zeros);
    gather<<<1, 2>>>(in, out, 1, 2560);
    out.print();
}
