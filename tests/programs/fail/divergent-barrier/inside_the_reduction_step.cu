// Only the threads that add come to the barrier.
//@ sim-only: the kernel may never end
#include "../../support.cuh"

__global__ void reduce(const int *in, int *out) {
    __shared__ int part[128];
    int t = threadIdx.x;
    part[t] = in[t];
    __syncthreads();
    for (int d = blockDim.x / 2; d > 0; d /= 2) {
        if (t < d) {
            part[t] += part[t + d];
            __syncthreads(); //~ divergent-barrier
        }
    }
    if (t == 0) *out = part[0];
}

int main() {
    DeviceArray<int> in(128, ones), out(1);
    reduce<<<1, 128>>>(in, out);
    out.print();
}
