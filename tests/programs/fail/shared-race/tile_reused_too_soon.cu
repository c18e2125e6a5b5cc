// There is no barrier between using one tile and loading the next.
//@ cause: missing-barrier-at-loop-end
#include "../../support.cuh"

__global__ void multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float left[8][8], right[8][8];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * 8 + x, row = blockIdx.y * 8 + y;
    float sum = 0;
    for (int t = 0; t < n; t += 8) {
        left[y][x] = a[row * n + t + x], right[y][x] = b[(t + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 8; k++) sum += left[y][k] * right[k][x]; //~ shared-race
    }
    c[row * n + column] = sum;
}

int main() {
    DeviceArray<float> a(256, scattered), b(256, indices), c(256);
    multiply<<<dim3(2, 2), dim3(8, 8)>>>(a, b, c, 16);
    c.print();
}
