// The kernel waits for a later launch in its own stream.
//@ sim-only: the kernel never ends
#include "../../support.cuh"

__global__ void wait_for(volatile int *flag) {
    while (*flag == 0) {}
}

__global__ void raise(int *flag) { *flag = 1; }

int main() {
    DeviceArray<int> flag(1, zeros);
    wait_for<<<1, 1>>>(flag); //~ hang
    raise<<<1, 1>>>(flag);
    flag.print();
}
