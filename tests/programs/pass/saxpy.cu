// A grid that is larger than the data, with a guard.
#include "../support.cuh"

__global__ void saxpy(int n, float a, const float *__restrict__ x, float *__restrict__ y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = a * x[i] + y[i]; //~ without: out-of-bounds
}

int main() {
    const int n = 1000;
    DeviceArray<float> x(n, indices), y(n, ones);
    saxpy<<<(n + 255) / 256, 256>>>(n, 2, x, y);
    return verdict(y.holds([](int i) { return 2 * i + 1; }));
}
