// Infinity and NaN that the program uploads or writes as constants are its own.
#include "../support.cuh"

#include <math.h>

__global__ void decibels(const float *power, float *out) {
    float value = power[threadIdx.x];
    out[threadIdx.x] = value > 0 ? 10 * log10f(value) : value == 0 ? -INFINITY : NAN;
}

__global__ void gain(float *level) { level[threadIdx.x] += 3; }

int main() {
    DeviceArray<float> power(32, [](int i) { return i == 9 ? INFINITY : i - 1.0f; }), level(32);
    decibels<<<1, 32>>>(power, level);
    for (int round = 0; round < 40; round++) gain<<<1, 32>>>(level);
    const float *out = level.download();
    return verdict(isnan(out[0]) && out[1] == -INFINITY && out[2] == 120 && out[9] == INFINITY);
}
