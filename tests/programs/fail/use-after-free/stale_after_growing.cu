// The buffer is replaced by a larger one, and a view keeps the old address.
#include "../../support.cuh"

struct View {
    int *data;
    int length;
};

__global__ void sum(View view, int *out) {
    if (threadIdx.x < view.length) atomicAdd(out, view.data[threadIdx.x]); //~ use-after-free
}

int main() {
    DeviceArray<int> out(1, zeros);
    int *small, *large;
    cudaMalloc(&small, 16 * sizeof(int));
    cudaMemset(small, 0, 16 * sizeof(int));
    View view = {small, 16};
    cudaMalloc(&large, 32 * sizeof(int));
    cudaMemcpy(large, small, 16 * sizeof(int), cudaMemcpyDeviceToDevice);
    cudaFree(small);
    sum<<<1, 32>>>(view, out);
    out.print();
    cudaFree(large);
}
