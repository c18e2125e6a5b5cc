// On the host, a function's address is that of its host version.
#include "../../support.cuh"

__host__ __device__ int twice(int value) { return 2 * value; }

__global__ void apply(int *values, int (*change)(int)) { values[threadIdx.x] = change(values[threadIdx.x]); }

int main() {
    DeviceArray<int> values(32, indices);
    apply<<<1, 32>>>(values, twice); //~ host-pointer-on-device
    values.print();
}
