// Tiles that hang over the edge are filled with zeros.
#include "../support.cuh"

const int TILE = 8, N = 20;

__global__ void multiply(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, column = blockIdx.x * TILE + x, row = blockIdx.y * TILE + y;
    float sum = 0;
    for (int t = 0; t < n; t += TILE) {
        left[y][x] = row < n && t + x < n ? a[row * n + t + x] : 0;
        right[y][x] = column < n && t + y < n ? b[(t + y) * n + column] : 0;
        __syncthreads(); //~ without: shared-race
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads(); //~ without: shared-race
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

int main() {
    DeviceArray<float> a(N * N, scattered), b(N * N, indices), c(N * N);
    multiply<<<dim3(3, 3), dim3(TILE, TILE)>>>(a, b, c, N);
    return verdict(c.holds([](int i) {
        int sum = 0;
        for (int k = 0; k < N; k++) sum += scattered(i / N * N + k) * (k * N + i % N);
        return sum;
    }));
}
