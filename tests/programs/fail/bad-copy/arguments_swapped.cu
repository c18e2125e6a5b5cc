// The destination comes first.
#include "../../support.cuh"

__global__ void twice(int *data) { data[threadIdx.x] *= 2; }

int main() {
    int values[32] = {1, 2, 3};
    DeviceArray<int> data(32);
    cudaMemcpy(values, data, sizeof values, cudaMemcpyHostToDevice); //~ bad-copy
    twice<<<1, 32>>>(data);
    data.print();
}
