// The wrong stride skips the red zone after the first allocation, and lands in those that follow.
#include "../../support.cuh"

__global__ void set_column(int *matrix, int stride) {
    matrix[threadIdx.x * stride] = 7; //~ out-of-bounds
}

int main() {
    DeviceArray<int> matrix(128, zeros), second(128, zeros), third(4096, zeros);
    set_column<<<1, 2>>>(matrix, 2560);
    matrix.print();
    second.print();
}
