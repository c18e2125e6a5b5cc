// The minimum starts from 0, which no element is below.
#include "../../support.cuh"

__global__ void least(const int *in, int *result) { atomicMin(result, in[threadIdx.x]); }

int main() {
    DeviceArray<int> in(32, scattered), result(1);
    cudaMemset(result, 0, sizeof(int)); //~ zero-result
    least<<<1, 32>>>(in, result);
    result.print();
}
