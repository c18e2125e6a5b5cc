// One key is not in the table's range.
#include <assert.h>

#include "../../support.cuh"

__global__ void look_up(const int *keys, int *out) {
    int key = keys[threadIdx.x];
    assert(key < 31); //~ device-assert
    out[threadIdx.x] = key * key;
}

int main() {
    DeviceArray<int> keys(32, indices), out(32);
    look_up<<<1, 32>>>(keys, out);
    out.print();
}
