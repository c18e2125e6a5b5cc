// The last thread reads past one shared array, where another lies.
#include "../../support.cuh"

__global__ void slopes(const float *x, const float *y, float *out) {
    __shared__ float xs[32], ys[32];
    int t = threadIdx.x;
    xs[t] = x[t];
    ys[t] = y[t];
    __syncthreads();
    out[t] = ys[t] / (xs[t + 1] - xs[t]); //~ out-of-bounds
}

int main() {
    DeviceArray<float> x(32, indices), y(32, ones), out(32);
    slopes<<<1, 32>>>(x, y, out);
    out.print();
}
