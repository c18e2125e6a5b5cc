// A second kernel reads the result, so only its count of mistakes comes back. The assertion holds.
#include <assert.h>

#include "../support.cuh"

__global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

__global__ void check(const int *squares, int *mistakes) {
    int i = threadIdx.x + 1;
    assert(squares[i] > 0);
    if (squares[i] - squares[i - 1] != 2 * i - 1) atomicAdd(mistakes, 1);
}

int main() {
    DeviceArray<int> out(65), mistakes(1, zeros);
    squares<<<1, 65>>>(out);
    check<<<1, 64>>>(out, mistakes);
    return verdict(*mistakes.download() == 0);
}
