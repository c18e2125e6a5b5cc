// A kernel may use host memory that is pinned.
#include "../support.cuh"

__global__ void add_index(int *data) { data[threadIdx.x] += threadIdx.x; }

int main() {
    int *data, *mapped;
    cudaHostAlloc(&data, 32 * sizeof(int), cudaHostAllocMapped);
    for (int i = 0; i < 32; i++) data[i] = 100;
    cudaHostGetDevicePointer(&mapped, data, 0);
    add_index<<<1, 32>>>(mapped);
    cudaDeviceSynchronize();
    bool right = data[31] == 131;
    cudaFreeHost(data);
    return verdict(right);
}
