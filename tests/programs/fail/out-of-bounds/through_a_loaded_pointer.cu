// The row fills its 512 bytes, so without a red zone the next element would be another row's first.
#include "../../support.cuh"

__global__ void fill(int **rows, int width) {
    if (threadIdx.x <= width) rows[0][threadIdx.x] = 1; //~ out-of-bounds
}

int main() {
    DeviceArray<int> first(128, zeros), second(128, zeros);
    DeviceArray<int *> rows(2, [&](int row) -> int * { return row ? second : first; });
    fill<<<1, 256>>>(rows, 128);
    first.print();
}
