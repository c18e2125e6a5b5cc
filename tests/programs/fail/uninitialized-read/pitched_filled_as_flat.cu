// The kernel uses the pitch, and the upload does not.
//@ cause: width-as-pitch
#include "../../support.cuh"

__global__ void firsts(const char *table, size_t pitch, int *out) {
    out[threadIdx.x] = *(const int *)(table + threadIdx.x * pitch); //~ uninitialized-read
}

int main() {
    char *table;
    int host[8][20] = {{1}};
    size_t pitch;
    cudaMallocPitch(&table, &pitch, sizeof host[0], 8);
    cudaMemcpy(table, host, sizeof host, cudaMemcpyHostToDevice);
    DeviceArray<int> out(8);
    firsts<<<1, 8>>>(table, pitch, out);
    out.print();
    cudaFree(table);
}
