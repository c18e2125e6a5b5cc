// Each thread sums a row, but steps by the number of rows.
//@ cause: wrong-row-stride
#include "../../support.cuh"

__global__ void rowSums(const int *table, int *sums, int rows, int columns) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    if (row >= rows) return;
    for (int column = 0; column < columns; column++) sum += table[row * rows + column]; //~ out-of-bounds
    sums[row] = sum;
}

int main() {
    DeviceArray<int> table(40 * 10, ones), sums(40);
    rowSums<<<2, 32>>>(table, sums, 40, 10);
    sums.print();
}
