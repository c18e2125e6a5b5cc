// Each part is smaller than the whole, and both are integers.
#include "../../support.cuh"

__global__ void percent(const int *part, int whole, float *out) {
    int share = part[threadIdx.x] / whole; //~ zero-result
    out[threadIdx.x] = 100.0f * share;
}

int main() {
    DeviceArray<int> part(32, scattered);
    DeviceArray<float> out(32);
    percent<<<1, 32>>>(part, 5000, out);
    out.print();
}
