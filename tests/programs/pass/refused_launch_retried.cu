// The program sees that its launch was refused, and tries smaller blocks. Then it tries larger ones until they fail.
#include "../support.cuh"

__global__ void fill(int *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = i;
}

int main() {
    DeviceArray<int> out(2048);
    for (int threads = 2048; threads > 0; threads /= 2) {
        fill<<<2048 / threads, threads>>>(out);
        if (cudaGetLastError() == cudaSuccess) break;
    }
    for (int threads = 512; cudaGetLastError() == cudaSuccess; threads *= 2)
        fill<<<2048 / threads, threads>>>(out); //~ note: launch-failed
    return verdict(out.holds(indices));
}
