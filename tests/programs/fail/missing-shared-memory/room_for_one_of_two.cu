// The kernel carves two arrays out of room for one.
#include "../../support.cuh"

__global__ void dot(const float *a, const float *b, float *out) {
    extern __shared__ float room[];
    float *left = room, *right = room + blockDim.x;
    left[threadIdx.x] = a[threadIdx.x];
    right[threadIdx.x] = b[threadIdx.x]; //~ missing-shared-memory
    __syncthreads();
    if (threadIdx.x == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++) sum += left[i] * right[i];
        *out = sum;
    }
}

int main() {
    DeviceArray<float> a(32, indices), b(32, ones), out(1);
    dot<<<1, 32, 32 * sizeof(float)>>>(a, b, out);
    out.print();
}
