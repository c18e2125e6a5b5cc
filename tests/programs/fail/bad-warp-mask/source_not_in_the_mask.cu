// The mask is right for the lanes that call, but they read from one that does not.
#include "../../support.cuh"

__global__ void fetch_last(int *data) {
    int value = data[threadIdx.x];
    if (threadIdx.x < 16) value = __shfl_sync(0xffff, value, 31); //~ bad-warp-mask
    data[threadIdx.x] = value;
}

int main() {
    DeviceArray<int> data(32, indices);
    fetch_last<<<1, 32>>>(data);
    data.print();
}
