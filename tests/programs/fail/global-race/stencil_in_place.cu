// Each cell is averaged with neighbours that other threads are replacing.
#include "../../support.cuh"

__global__ void smooth(float *cells, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i > 0 && i < n - 1) cells[i] = (cells[i - 1] + cells[i] + cells[i + 1]) / 3; //~ global-race
}

int main() {
    DeviceArray<float> cells(256, scattered);
    smooth<<<2, 128>>>(cells, 256);
    cells.print();
}
