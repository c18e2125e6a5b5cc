// There is a block for each row, but along x, and nothing guards y.
#include "../../support.cuh"

__global__ void raise(int *cells, int width) {
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (column < width) cells[blockIdx.y * width + column] += 1;
}

int main() {
    DeviceArray<int> table(5 * 30, ones);
    raise<<<5, 32>>>(table, 30); //~ unwritten-output
    table.print();
}
