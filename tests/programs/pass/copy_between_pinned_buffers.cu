// A copy from host memory to host memory is synchronous, even in its `Async` form.
#include "../support.cuh"

__global__ void fill(int *data) { data[threadIdx.x] = threadIdx.x; }

int main() {
    int *first, *second;
    cudaMallocHost(&first, 32 * sizeof(int));
    cudaMallocHost(&second, 32 * sizeof(int));
    fill<<<1, 32>>>(first);
    cudaDeviceSynchronize();
    cudaMemcpyAsync(second, first, 32 * sizeof(int), cudaMemcpyHostToHost);
    int last = second[31];
    cudaFreeHost(first);
    cudaFreeHost(second);
    return verdict(last == 31);
}
