// No thread ever holds the infinity: it arises inside the atomic.
#include "../../support.cuh"

__global__ void deposit(float *cells, float mass) { atomicAdd(&cells[threadIdx.x / 8], mass); } //~ not-a-number

int main() {
    DeviceArray<float> cells(1 << 17, zeros);
    deposit<<<1, 32>>>(cells, 1e38f);
    cells.print();
}
