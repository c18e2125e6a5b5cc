// Both threads of each pair swap it.
#include "../../support.cuh"

__global__ void transpose(int *matrix, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    int mine = matrix[y * n + x];
    matrix[x * n + y] = mine; //~ global-race
}

int main() {
    DeviceArray<int> matrix(32 * 32, indices);
    transpose<<<dim3(2, 2), dim3(16, 16)>>>(matrix, 32);
    matrix.print();
}
