// The ticket should be what the atomic returns. By the time it is read, others have added too.
#include "../../support.cuh"

__global__ void take_ticket(int *count, int *out) {
    atomicAdd(count, 1);
    out[blockIdx.x * blockDim.x + threadIdx.x] = *count; //~ global-race
}

int main() {
    DeviceArray<int> count(1, zeros), out(128);
    take_ticket<<<2, 64>>>(count, out);
    out.print();
}
