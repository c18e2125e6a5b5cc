// A buffer of `double` is storage for `float`, and a place is written only if the flag beside it is raised.
#include "../support.cuh"

__global__ void halve(float *values) { values[threadIdx.x] /= 2; }

__global__ void find(const int *values, int key, int *found, int *place) {
    if (values[threadIdx.x] == key) *found = 1, *place = threadIdx.x;
}

int main() {
    float host[32] = {6};
    DeviceArray<double> storage(32);
    cudaMemcpy(storage, host, sizeof host, cudaMemcpyHostToDevice);
    halve<<<1, 32>>>((float *)(double *)storage);
    cudaMemcpy(host, storage, sizeof host, cudaMemcpyDeviceToHost);

    DeviceArray<int> values(32, indices), found(1, zeros), place(1);
    find<<<1, 32>>>(values, 99, found, place); //~ note: unwritten-output
    place.download();
    return verdict(host[0] == 3 && *found.download() == 0);
}
