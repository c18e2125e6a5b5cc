// The first kernel keeps a pointer to memory that it frees.
#include "../../support.cuh"

__device__ int *kept;

__global__ void produce() {
    kept = new int(42);
    delete kept;
}

__global__ void consume(int *out) { *out = *kept; } //~ use-after-free

int main() {
    DeviceArray<int> out(1);
    produce<<<1, 1>>>();
    consume<<<1, 1>>>(out);
    out.print();
}
