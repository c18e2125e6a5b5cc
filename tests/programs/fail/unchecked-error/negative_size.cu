// The count is negative, so the size is enormous. Neither the upload nor the kernel gets any memory.
#include "../../support.cuh"

__global__ void twice(int *values) { values[threadIdx.x] *= 2; }

int main() {
    int first = 32, last = 0, host[32] = {}, *values = nullptr;
    cudaMalloc(&values, (last - first) * sizeof(int)); //~ unchecked-error
    cudaMemcpy(values, host, sizeof host, cudaMemcpyHostToDevice);
    twice<<<1, 32>>>(values);
    cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost);
    printf("%d\n", host[0]);
}
