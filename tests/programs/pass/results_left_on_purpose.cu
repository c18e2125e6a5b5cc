// One kernel warms up, two are only timed, a loop that has converged fetches the step before its last, and the
// host's array is made for the first quarter of a result.
#include "../support.cuh"

__global__ void warm(float *scratch) { scratch[threadIdx.x] = 1; } //~ note: result-not-copied

__global__ void timed(const float *in, float *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; } //~ note: result-not-copied

__global__ void again(const float *in, float *out) { out[threadIdx.x] = in[threadIdx.x]; } //~ note: result-not-copied

__global__ void settle(const float *old, float *next, float *change) {
    next[threadIdx.x] = old[threadIdx.x] / 2 + 1; //~ note: result-not-copied
    atomicAdd(change, next[threadIdx.x] - old[threadIdx.x]);
}

__global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
    DeviceArray<float> scratch(32), doubled(32), copied(32), a(32, ones), b(32), change(1, ones);
    warm<<<1, 32>>>(scratch);

    cudaEvent_t start, end;
    cudaEventCreate(&start);
    cudaEventCreate(&end);
    cudaEventRecord(start);
    timed<<<1, 32>>>(a, doubled);
    cudaEventRecord(end);
    cudaEventSynchronize(end);
    float milliseconds;
    cudaEventElapsedTime(&milliseconds, start, end);

    for (int round = 0; round < 3; round++) again<<<1, 32>>>(a, copied);

    DeviceArray<int> all(32);
    int first[8];
    squares<<<1, 32>>>(all);
    cudaMemcpy(first, all, sizeof first, cudaMemcpyDeviceToHost); //~ note: result-not-copied

    DeviceArray<float> *sides[] = {&a, &b};
    int step = 0;
    for (; *change.download() > 0.01f; step++) {
        cudaMemset(change, 0, sizeof(float));
        settle<<<1, 32>>>(*sides[step % 2], *sides[1 - step % 2], change);
    }
    return verdict(*sides[1 - step % 2]->download() > 1.99f && first[7] == 49);
}
