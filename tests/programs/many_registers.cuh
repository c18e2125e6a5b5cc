// A kernel that keeps 96 values in registers.
#pragma once

__global__ void mix(float *data, int rounds) {
    float kept[96];
#pragma unroll
    for (int i = 0; i < 96; i++) kept[i] = data[threadIdx.x] + i;
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 96; i++) kept[i] = kept[i] * kept[(i + 37) % 96] + 1;
    }
    float sum = 0;
#pragma unroll
    for (int i = 0; i < 96; i++) sum += kept[i];
    data[threadIdx.x] = sum;
}
