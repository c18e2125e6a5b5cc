// The time step is 0, so after many steps in managed memory nothing has moved.
#include "../../support.cuh"

__global__ void advance(float *position, const float *speed, float dt) {
    position[threadIdx.x] += dt * speed[threadIdx.x];
}

int main() {
    const int steps = 100;
    float *position, *speed;
    cudaMallocManaged(&position, 32 * sizeof(float));
    cudaMallocManaged(&speed, 32 * sizeof(float));
    for (int i = 0; i < 32; i++) position[i] = 0, speed[i] = i + 1;
    for (int step = 0; step < steps; step++) advance<<<1, 32>>>(position, speed, 1 / steps); //~ zero-result
    cudaDeviceSynchronize();
    printf("%g\n", position[9]);
    cudaFree(speed);
    cudaFree(position);
}
