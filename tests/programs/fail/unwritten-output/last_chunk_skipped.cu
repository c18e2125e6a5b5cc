#include <vector>

const int N = 5000, CHUNK = 1024;

__global__ void twice(int *values, int start, int n) {
    int index = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (index < n) values[index] *= 2; //~ unwritten-output
}

int main() {
    std::vector<int> host(N, 1);
    int *values;
    cudaMalloc(&values, N * sizeof(int));
    cudaMemcpy(values, host.data(), N * sizeof(int), cudaMemcpyHostToDevice);
    for (int chunk = 0; chunk < N / CHUNK; chunk++) twice<<<CHUNK / 256, 256>>>(values, chunk * CHUNK, N);
    cudaMemcpy(host.data(), values, N * sizeof(int), cudaMemcpyDeviceToHost);
    cudaFree(values);
}
