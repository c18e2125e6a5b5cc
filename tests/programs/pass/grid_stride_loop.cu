// A grid that is smaller than the data still covers it.
#include "../support.cuh"

__global__ void squares(long long *out, size_t n) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) out[i] = i * i;
}

int main() {
    DeviceArray<long long> out(5001);
    squares<<<3, 96>>>(out, 5001);
    return verdict(out.holds([](long long i) { return i * i; }));
}
