// Only the thread above the diagonal swaps each pair.
#include "../support.cuh"

__global__ void transpose(int *matrix, int n) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
    if (x <= y) return; //~ without: global-race
    int above = matrix[y * n + x];
    matrix[y * n + x] = matrix[x * n + y];
    matrix[x * n + y] = above;
}

int main() {
    DeviceArray<int> matrix(32 * 32, indices);
    transpose<<<dim3(2, 2), dim3(16, 16)>>>(matrix, 32);
    return verdict(matrix.holds([](int i) { return i % 32 * 32 + i / 32; }));
}
