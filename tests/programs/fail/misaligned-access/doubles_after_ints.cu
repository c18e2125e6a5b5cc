// An odd number of ints leaves the doubles after them off their boundary.
#include "../../support.cuh"

__global__ void weigh(double *out, int n) {
    extern __shared__ int counts[];
    double *weights = (double *)(counts + n);
    counts[threadIdx.x] = threadIdx.x;
    weights[threadIdx.x] = 0.5 * threadIdx.x; //~ misaligned-access
    __syncthreads();
    out[threadIdx.x] = counts[n - 1 - threadIdx.x] * weights[n - 1 - threadIdx.x];
}

int main() {
    DeviceArray<double> out(7);
    weigh<<<1, 7, 7 * (sizeof(int) + sizeof(double))>>>(out, 7);
    out.print();
}
