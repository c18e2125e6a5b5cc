// The host reads each pair in one access, which starts at the half that has a value.
#include "../../support.cuh"

__global__ void step(const int2 *in, int2 *out) {
    out[threadIdx.x] = {in[threadIdx.x].x + 1, in[threadIdx.x].y + 1}; //~ uninitialized-read
}

int main() {
    int2 *in, *out;
    cudaMallocManaged(&in, 32 * sizeof(int2));
    cudaMallocManaged(&out, 32 * sizeof(int2));
    for (int i = 0; i < 32; i++) in[i].x = i;
    step<<<1, 32>>>(in, out);
    cudaDeviceSynchronize();
    printf("%lld\n", *(volatile long long *)&out[3]); //~ uninitialized-read
    cudaFree(in);
    cudaFree(out);
}
