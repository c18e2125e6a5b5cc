// The total has a value, but the last elements are not in it.
#include "../../support.cuh"

__global__ void add_up(const int *in, int *total, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(total, in[i]);
}

int main() {
    DeviceArray<int> in(1000, ones), total(1, zeros);
    add_up<<<1000 / 256, 256>>>(in, total, 1000); //~ unread-input
    total.print();
}
