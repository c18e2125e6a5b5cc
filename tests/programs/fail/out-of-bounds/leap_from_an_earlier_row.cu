// The pointer into one row is used after the next row's has been loaded, with a stride that leaps into that row.
#include "../../support.cuh"

__global__ void carry(int **rows, int count, int stride) {
    int *previous = rows[0] + threadIdx.x;
#pragma unroll 1
    for (int row = 1; row < count; row++) {
        int *current = rows[row] + threadIdx.x;
        *current += previous[stride]; //~ out-of-bounds
        previous = current;
    }
}

int main() {
    DeviceArray<int> first(128, ones), second(8192, ones);
    DeviceArray<int *> rows(2, [&](int row) -> int * { return row ? second : first; });
    carry<<<1, 2>>>(rows, 2, 2560);
    second.print();
}
