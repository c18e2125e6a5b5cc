// The fraction is an integer division, so the factor is 0.
#include "../../support.cuh"

__global__ void cone(const float *base, float *volume) {
    volume[threadIdx.x] = (1 / 3) * base[threadIdx.x]; //~ zero-result
}

int main() {
    DeviceArray<float> base(32, scattered), volume(32);
    cone<<<1, 32>>>(base, volume);
    volume.print();
}
