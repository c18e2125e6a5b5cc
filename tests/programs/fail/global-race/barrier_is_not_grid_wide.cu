// __syncthreads orders one block, and the first block reads what the others write.
#include "../../support.cuh"

__global__ void total(const int *in, int *partial, int *out) {
    if (threadIdx.x == 0) partial[blockIdx.x] = in[2 * blockIdx.x] + in[2 * blockIdx.x + 1]; //~ global-race
    __syncthreads();
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        int sum = 0;
        for (int b = 0; b < gridDim.x; b++) sum += partial[b]; //~ global-race
        *out = sum;
    }
}

int main() {
    DeviceArray<int> in(16, ones), partial(8, zeros), out(1);
    total<<<8, 32>>>(in, partial, out);
    out.print();
}
