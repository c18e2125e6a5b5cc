// Ones only ever become zeros, as if they were links that are shortened. But no thread follows one.
#include "../../support.cuh"

__global__ void erode(int *cells) {
    int i = 1 + blockIdx.x * blockDim.x + threadIdx.x;
    cells[i] = cells[i - 1] & cells[i] & cells[i + 1]; //~ global-race
}

int main() {
    DeviceArray<int> cells(130, [](int i) { return i % 32 > 8; });
    erode<<<2, 64>>>(cells);
    cells.print();
}
