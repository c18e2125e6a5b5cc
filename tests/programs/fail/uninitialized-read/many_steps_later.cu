// The garbage passes through two kernels, sixty times, before it is fetched.
#include "../../support.cuh"

__global__ void kick(float *speed, const float *place, int step) {
    speed[threadIdx.x] -= 0.001f * step * place[threadIdx.x]; //~ uninitialized-read
}

__global__ void drift(float *place, const float *speed) { place[threadIdx.x] += 0.01f * speed[threadIdx.x]; }

int main() {
    DeviceArray<float> place(64, ones), speed(64);
    for (int step = 0; step < 60; step++) {
        kick<<<1, 64>>>(speed, place, step);
        drift<<<1, 64>>>(place, speed);
    }
    place.download();
}
