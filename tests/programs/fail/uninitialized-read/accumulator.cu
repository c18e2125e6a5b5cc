// The product is added to memory that was never cleared.
#include "../../support.cuh"

__global__ void multiply(const float *matrix, const float *x, float *y, int n) {
    int row = threadIdx.x;
    for (int k = 0; k < n; k++) y[row] += matrix[row * n + k] * x[k]; //~ uninitialized-read
}

int main() {
    DeviceArray<float> matrix(16 * 16, indices), x(16, ones), y(16);
    multiply<<<1, 16>>>(matrix, x, y, 16);
    y.print();
}
