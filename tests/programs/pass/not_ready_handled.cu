// Each answer of "not ready" is followed by a wait, and the last kernel prints nothing that could be lost.
#include "../support.cuh"

__global__ void bump(int *count) { *count += 1; }
__global__ void complain(int count) {
    if (count != 3) printf("the count is %d\n", count);
}

int main() {
    int *count;
    float milliseconds = -1;
    cudaEvent_t start, stop;
    cudaMallocManaged(&count, sizeof(int));
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    *count = 0;
    cudaEventRecord(start);
    bump<<<1, 1>>>(count);
    cudaEventRecord(stop);
    if (cudaEventElapsedTime(&milliseconds, start, stop) == cudaErrorNotReady) {
        cudaEventSynchronize(stop);
        cudaEventElapsedTime(&milliseconds, start, stop);
    }
    bump<<<1, 1>>>(count);
    if (cudaStreamQuery(0) != cudaSuccess) cudaStreamSynchronize(0);
    bool right = *count == 2;
    bump<<<1, 1>>>(count);
    cudaEventRecord(stop);
    while (cudaEventQuery(stop) != cudaSuccess) {}
    complain<<<1, 1>>>(*count);
    return verdict(right && milliseconds >= 0);
}
