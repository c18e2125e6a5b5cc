// Only the launch says how much to do, and it does the first row on purpose.
#include "../support.cuh"

__global__ void first_row(int *cells) { cells[threadIdx.x] = 1; }

__global__ void upper_triangle(const int *in, int *out, int side) {
    int row = blockIdx.x, column = threadIdx.x;
    if (column >= row) out[row * side + column] = in[row * side + column];
}

int main() {
    DeviceArray<int> cells(256, zeros), out(256);
    first_row<<<1, 16>>>(cells);
    upper_triangle<<<16, 16>>>(cells, out, 16);
    return verdict(cells.holds([](int i) { return i < 16; }) && out.download()[15] == 1);
}
