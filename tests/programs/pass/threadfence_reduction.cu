// Each block publishes its sum, and the last to finish adds them up.
#include "../support.cuh"

__device__ unsigned finished = 0;

__device__ float block_sum(float mine) {
    __shared__ float sum;
    if (threadIdx.x == 0) sum = 0;
    __syncthreads();
    atomicAdd(&sum, mine);
    __syncthreads();
    return sum;
}

__global__ void total(const float *in, volatile float *result) {
    __shared__ bool last;
    float partial = block_sum(in[blockIdx.x * blockDim.x + threadIdx.x]);
    if (threadIdx.x == 0) {
        result[blockIdx.x] = partial;
        __threadfence(); //~ without: global-race
        last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last) {
        float sum = block_sum(threadIdx.x < gridDim.x ? result[threadIdx.x] : 0);
        if (threadIdx.x == 0) {
            result[0] = sum;
            finished = 0;
        }
    }
}

int main() {
    DeviceArray<float> in(12 * 64, ones), result(12);
    total<<<12, 64>>>(in, result);
    float sum;
    cudaMemcpy(&sum, result, sizeof sum, cudaMemcpyDeviceToHost);
    return verdict(sum == 12 * 64);
}
