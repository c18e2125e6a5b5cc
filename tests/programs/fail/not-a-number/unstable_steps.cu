// The step is too large, so the values grow until they overflow, long before the last launch.
#include "../../support.cuh"

__global__ void diffuse(const float *now, float *next) {
    int i = threadIdx.x;
    next[i] = now[i] + 0.6f * (now[(i + 31) % 32] - 2 * now[i] + now[(i + 1) % 32]); //~ not-a-number
}

int main() {
    DeviceArray<float> a(32, scattered), b(32);
    for (int step = 0; step < 500; step++) {
        diffuse<<<1, 32>>>(a, b);
        diffuse<<<1, 32>>>(b, a);
    }
    a.print();
}
