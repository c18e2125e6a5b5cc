// The loop forgets to add `row * 32` to the pointer.
#include "../../support.cuh"

__global__ void fill_row(int *cells, int n, int value) {
    if (threadIdx.x < n) cells[threadIdx.x] = value;
}

int main() {
    DeviceArray<int> table(4 * 32, zeros);
    for (int row = 0; row < 4; row++) fill_row<<<1, 32>>>(table, 32, row + 1); //~ unwritten-output
    table.print();
}
