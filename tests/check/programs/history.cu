// One value's way through a call, shared memory, a shuffle, a copy and a second launch.
#include <cstdio>

__device__ __noinline__ float scaled(float x, float factor) {
    return x * factor; // scaled
}

__global__ void mirror(const float *in, float *out, float factor) {
    __shared__ float tile[64];
    tile[threadIdx.x] = scaled(in[blockIdx.x * 64 + threadIdx.x], factor); // shared
    __syncthreads();
    float mine = tile[63 - threadIdx.x]; // mirrored
    mine = __shfl_xor_sync(~0u, mine, 1); // shuffled
    out[blockIdx.x * 64 + threadIdx.x] = mine; // stored
}

__global__ void raise(float *data) {
    data[blockIdx.x * 64 + threadIdx.x] += 0.5f; // raised
}

int main() {
    float values[128], *d_in, *d_middle, *d_out;
    for (int i = 0; i < 128; i++) values[i] = i;
    cudaMalloc(&d_in, sizeof values);
    cudaMalloc(&d_middle, sizeof values);
    cudaMalloc(&d_out, sizeof values);
    cudaMemcpy(d_in, values, sizeof values, cudaMemcpyHostToDevice); // uploaded
    mirror<<<2, 64>>>(d_in, d_middle, 3);
    cudaFree(d_in);
    cudaMemcpy(d_out, d_middle, sizeof values, cudaMemcpyDeviceToDevice); // copied
    raise<<<2, 64>>>(d_out);
    cudaMemcpy(values, d_out, sizeof values, cudaMemcpyDeviceToHost);
    cudaFree(d_middle);
    cudaFree(d_out);
    puts(values[96] == 3 * 94 + 0.5f ? "OK" : "WRONG");
}
