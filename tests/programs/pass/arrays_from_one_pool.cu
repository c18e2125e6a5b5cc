// Three arrays are carved out of one allocation, which has room to spare.
#include "../support.cuh"

struct Arrays {
    int count;
    float *a, *b, *sum;
};

__global__ void add(Arrays arrays) {
    int i = threadIdx.x;
    if (i < arrays.count) arrays.sum[i] = arrays.a[i] + arrays.b[i];
}

int main() {
    float a[50], sum[50];
    for (int i = 0; i < 50; i++) a[i] = i;
    DeviceArray<float> pool(256);
    Arrays arrays = {50, pool, pool + 64, pool + 128};
    cudaMemcpy(arrays.a, a, sizeof a, cudaMemcpyHostToDevice);
    cudaMemcpy(arrays.b, arrays.a, sizeof a, cudaMemcpyDeviceToDevice);
    add<<<1, 64>>>(arrays);
    cudaMemcpy(sum, arrays.sum, sizeof sum, cudaMemcpyDefault);
    return verdict(sum[1] == 2 && sum[49] == 98);
}
