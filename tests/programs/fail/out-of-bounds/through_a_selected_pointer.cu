// The first thread reads before whichever buffer is chosen.
#include "../../support.cuh"

__global__ void shift(const int *even, const int *odd, int step, int *out) {
    const int *from = step % 2 ? odd : even;
    out[threadIdx.x] = from[(int)threadIdx.x - 1]; //~ out-of-bounds
}

int main() {
    DeviceArray<int> even(128, indices), odd(128, indices), out(128);
    for (int step = 0; step < 2; step++) shift<<<1, 128>>>(even, odd, step, out);
    out.print();
}
