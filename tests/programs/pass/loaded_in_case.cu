// The last vector reaches into bytes that nothing wrote, and those parts are never chosen.
#include "../support.cuh"

__global__ void sum(const float4 *in, int n, float *total) {
    int i = 4 * threadIdx.x;
    float4 four = in[threadIdx.x];
    atomicAdd(total, four.x + (i + 1 < n ? four.y : 0) + (i + 2 < n ? four.z : 0) + (i + 3 < n ? four.w : 0));
}

int main() {
    float values[] = {1, 2, 3, 4, 5};
    DeviceArray<float4> in(2);
    DeviceArray<float> total(1, zeros);
    cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
    sum<<<1, 2>>>(in, 5, total);
    return verdict(total.download()[0] == 15);
}
