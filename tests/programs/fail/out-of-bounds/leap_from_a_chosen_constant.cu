// Constant arrays have no red zones, so the index lands in one of the tables beside it.
#include "../../support.cuh"

__constant__ int before[8] = {1}, narrow[8] = {2}, wide[8] = {3};

__global__ void look_up(int *out, int is_narrow, int step) {
    int i = threadIdx.x;
    out[i] = *(is_narrow ? &narrow[i + step] : &wide[i / 2]) + before[i]; //~ out-of-bounds
}

int main() {
    DeviceArray<int> out(4);
    look_up<<<1, 4>>>(out, 1, 9);
    out.print();
}
