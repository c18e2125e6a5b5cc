// (16, 16) is the comma operator, and means 16.
#include "../../support.cuh"

__global__ void identity(float *matrix) {
    matrix[threadIdx.y * 16 + threadIdx.x] = threadIdx.x == threadIdx.y;
}

int main() {
    DeviceArray<float> matrix(256);
    int side = 16;
    dim3 block = (side, side);
    identity<<<1, block>>>(matrix); //~ unwritten-output
    matrix.print();
}
