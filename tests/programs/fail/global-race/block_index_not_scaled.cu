// Each block starts one element after the last.
//@ cause: block-index-not-scaled
#include "../../support.cuh"

__global__ void mark(int *owner) {
    owner[blockIdx.x + threadIdx.x] = blockIdx.x; //~ global-race
}

int main() {
    DeviceArray<int> owner(4 * 64, zeros);
    mark<<<4, 64>>>(owner);
    owner.print();
}
