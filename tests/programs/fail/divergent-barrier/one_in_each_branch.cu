// The two halves of the block wait at different barriers.
//@ sim-only: the kernel may never end
#include "../../support.cuh"

__global__ void exchange(int *data) {
    __shared__ int low[32], high[32];
    int t = threadIdx.x;
    if (t < 32) {
        low[t] = data[t];
        __syncthreads(); //~ divergent-barrier
        data[t] = high[t];
    } else {
        high[t - 32] = 2 * data[t];
        __syncthreads();
        data[t] = low[t - 32] + 1;
    }
}

int main() {
    DeviceArray<int> data(64, indices);
    exchange<<<1, 64>>>(data);
    data.print();
}
