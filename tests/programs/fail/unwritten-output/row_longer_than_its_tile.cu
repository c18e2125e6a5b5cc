// Each block scales a row by its first element, and has fewer threads than the row has elements.
//@ cause: block-too-small
#include "../../support.cuh"

__global__ void scale_rows(const int *in, int *out, int width) {
    extern __shared__ int row[];
    if (threadIdx.x < width) row[threadIdx.x] = in[blockIdx.x * width + threadIdx.x];
    __syncthreads();
    if (threadIdx.x < width) out[blockIdx.x * width + threadIdx.x] = row[threadIdx.x] * row[0];
}

int main() {
    DeviceArray<int> in(3 * 100, ones), out(3 * 100, zeros);
    scale_rows<<<3, 32, 32 * sizeof(int)>>>(in, out, 100); //~ unwritten-output
    out.print();
}
