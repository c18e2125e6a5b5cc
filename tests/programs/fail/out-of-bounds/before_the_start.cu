// The first thread has no left neighbour.
//@ cause: none
#include "../../support.cuh"

__global__ void differences(const int *in, int *out) {
    int i = threadIdx.x;
    out[i] = in[i] - in[i - 1]; //~ out-of-bounds
}

int main() {
    DeviceArray<int> out(128), in(128, indices);
    differences<<<1, 128>>>(in, out);
    out.print();
}
