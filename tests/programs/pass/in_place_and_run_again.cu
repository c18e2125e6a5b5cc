// On a GPU the shared flag calls for a trace, and the printf for a run of the untouched kernel.
// Each pass must start from the same memory.
#include <cstdio>
#include <vector>

const int N = 1 << 18;

__global__ void bump(int *values, int *changed) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    values[index] += 1;
    *changed = 1;
    if (index == 0) printf("bumped\n");
}

int main() {
    std::vector<int> host(N, 5);
    int *values, *changed, flag;
    cudaMalloc(&values, N * sizeof(int));
    cudaMalloc(&changed, sizeof(int));
    cudaMemcpy(values, host.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    bump<<<N / 256, 256>>>(values, changed);
    cudaMemcpy(host.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaMemcpy(&flag, changed, sizeof flag, cudaMemcpyDeviceToHost);
    cudaFree(values);
    cudaFree(changed);
    puts(flag == 1 && host == std::vector<int>(N, 6) ? "OK" : "WRONG");
}
