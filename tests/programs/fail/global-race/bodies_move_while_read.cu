// A body is moved while other threads still work out its pull.
#include "../../support.cuh"

__global__ void step(float *position, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float pull = 0;
    for (int j = 0; j < n; j++) pull += position[j] - position[i];
    position[i] += 0.001f * pull; //~ global-race
}

int main() {
    DeviceArray<float> position(64, scattered);
    step<<<2, 32>>>(position, 64);
    position.print();
}
