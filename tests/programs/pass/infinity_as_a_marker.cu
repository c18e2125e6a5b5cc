// Infinity and NaN that the program uploads or writes as constants are its own.
#include "../support.cuh"

#include <math.h>

__global__ void decibels(const float *power, float *out) {
    float value = power[threadIdx.x];
    out[threadIdx.x] = value > 0 ? 10 * log10f(value) : value == 0 ? -INFINITY : NAN;
}

__global__ void gain(float *level) { level[threadIdx.x] += 3; }

// Unrolled, this line has as many multiply-adds as a math function.
__global__ void cost(const float *length, float *out) {
#pragma unroll
    for (int i = 0; i < 8; i++) out[i] = length[i] > 2 ? INFINITY : 1.5f * length[i] + 2;
}

__global__ void mask(float *score) { score[threadIdx.x] += threadIdx.x > 3 ? -1.0f / 0.0f : 0; }

int main() {
    DeviceArray<float> scores(8, indices);
    mask<<<1, 8>>>(scores);
    if (scores.download()[7] != -INFINITY) return verdict(false);

    DeviceArray<float> length(8, indices), costs(8);
    cost<<<1, 1>>>(length, costs);
    if (costs.download()[7] != INFINITY) return verdict(false);

    DeviceArray<float> power(32, [](int i) { return i == 9 ? INFINITY : i - 1.0f; }), level(32);
    decibels<<<1, 32>>>(power, level);
    for (int round = 0; round < 40; round++) gain<<<1, 32>>>(level);
    const float *out = level.download();
    return verdict(isnan(out[0]) && out[1] == -INFINITY && out[2] == 120 && out[9] == INFINITY);
}
