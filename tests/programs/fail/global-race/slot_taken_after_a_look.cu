// The slot that the atomic returns is never compared with the limit. `volatile` does not help.
#include <algorithm>

#include "../../support.cuh"

__global__ void enter(volatile int *count, int *slots) {
    int slot = -1;
    if (*count < 10) slot = atomicAdd((int *)count, 1); //~ global-race
    slots[blockIdx.x * blockDim.x + threadIdx.x] = slot;
}

int main() {
    DeviceArray<int> count(1, zeros), slots(128);
    enter<<<2, 64>>>(count, slots);
    return verdict(*std::max_element(slots.download(), slots.download() + 128) == 9);
}
