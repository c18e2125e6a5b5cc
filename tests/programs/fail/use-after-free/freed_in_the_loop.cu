// The input is freed after the first round.
#include "../../support.cuh"

__global__ void accumulate(const int *in, int *sum) {
    sum[threadIdx.x] += in[threadIdx.x]; //~ use-after-free
}

int main() {
    int *d_in;
    cudaMalloc(&d_in, 32 * sizeof(int));
    cudaMemset(d_in, 0, 32 * sizeof(int));
    DeviceArray<int> sum(32, zeros);
    for (int round = 0; round < 2; round++) {
        accumulate<<<1, 32>>>(d_in, sum);
        if (round == 0) cudaFree(d_in);
    }
    sum.print();
}
