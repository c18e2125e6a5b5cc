// A new allocation may get the address of a freed one. Freeing a null pointer does nothing.
#include "../support.cuh"

__global__ void fill(int *out, int value) { out[threadIdx.x] = value; }

int main() {
    bool right = cudaFree(nullptr) == cudaSuccess;
    for (int round = 1; round <= 4; round++) {
        DeviceArray<int> out(16 * round);
        fill<<<1, 16 * round>>>(out, round);
        right &= out.holds([&](int) { return round; });
    }
    return verdict(right);
}
