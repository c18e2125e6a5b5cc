// 0xffff names 16 lanes, and all 32 call.
//@ sim-only: the kernel may never end
#include "../../support.cuh"

__global__ void broadcast(int *data) {
    data[threadIdx.x] = __shfl_sync(0xffff, data[threadIdx.x], 0); //~ bad-warp-mask
}

int main() {
    DeviceArray<int> data(32, indices);
    broadcast<<<1, 32>>>(data);
    data.print();
}
