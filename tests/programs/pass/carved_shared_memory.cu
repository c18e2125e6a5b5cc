// Doubles come first in the dynamic room, beside a static array, and the launch gives exactly enough.
#include "../support.cuh"

__global__ void weigh(double *out, int n) {
    __shared__ int bias[1];
    extern __shared__ double weights[];
    int *counts = (int *)(weights + n), t = threadIdx.x;
    if (t == 0) bias[0] = 1;
    counts[t] = t;
    weights[t] = 2;
    __syncthreads();
    out[t] = counts[n - 1 - t] * weights[n - 1 - t] + bias[0];
}

int main() {
    DeviceArray<double> out(7);
    weigh<<<1, 7, 7 * (sizeof(int) + sizeof(double))>>>(out, 7);
    return verdict(out.holds([](int t) { return 2 * (6 - t) + 1; }));
}
