// Odd, but right: the variable's host placeholder is filled, and then copied to the variable.
#include "../support.cuh"

__device__ int weights[4];

__global__ void weigh(int *out) { out[threadIdx.x] = weights[threadIdx.x]; }

int main() {
    DeviceArray<int> out(4);
    for (int i = 0; i < 4; i++) weights[i] = i;
    cudaMemcpyToSymbol(weights, weights, sizeof weights);
    weigh<<<1, 4>>>(out);
    return verdict(out.holds(indices));
}
