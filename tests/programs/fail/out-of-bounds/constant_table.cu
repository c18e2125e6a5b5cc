// Months run from 1, and the table from 0.
#include "../../support.cuh"

__constant__ int days[12] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

__global__ void lengths(const int *month, int *out) {
    out[threadIdx.x] = days[month[threadIdx.x]]; //~ out-of-bounds
}

int main() {
    DeviceArray<int> month(12, [](int i) { return i + 1; }), out(12);
    lengths<<<1, 12>>>(month, out);
    out.print();
}
