// The data say where each value goes, but the output is short because the grid is.
#include "../../support.cuh"

__global__ void place(const int *offsets, int *out) { out[offsets[threadIdx.x]] = 1; }

int main() {
    DeviceArray<int> offsets(100, indices), out(100);
    place<<<1, 64>>>(offsets, out); //~ unwritten-output
    out.print();
}
