// The wrong buffer is copied back.
#include "../../support.cuh"

__global__ void negate(const int *in, int *out) { out[threadIdx.x] = -in[threadIdx.x]; }

int main() {
    DeviceArray<int> in(32, indices), out(32);
    negate<<<1, 32>>>(in, out); //~ result-not-copied
    in.print();
}
