// The host and a kernel take turns with managed memory.
#include "../support.cuh"

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

int main() {
    int *data;
    cudaMallocManaged(&data, 32 * sizeof(int));
    for (int i = 0; i < 32; i++) data[i] = i;
    for (int round = 0; round < 2; round++) {
        twice<<<1, 32>>>(data);
        cudaDeviceSynchronize(); //~ without: missing-sync
        data[0]++;
    }
    bool right = data[0] == 3 && data[31] == 124;
    cudaFree(data);
    return verdict(right);
}
