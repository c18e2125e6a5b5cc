// Nobody needs the mean, and the output that it came with is used again for something else.
#include "../support.cuh"

__global__ void centre(const int *in, int *out, int *mean) {
    int sum = 0;
    for (int i = 0; i < blockDim.x; i++) sum += in[i];
    out[threadIdx.x] = in[threadIdx.x] - sum / blockDim.x;
    if (threadIdx.x == 0) *mean = sum / blockDim.x;
}

__global__ void negate(int *values) { values[threadIdx.x] *= -1; }

int main() {
    DeviceArray<int> in(33, indices), out(33), mean(1);
    centre<<<1, 33>>>(in, out, mean);
    negate<<<1, 33>>>(out);
    return verdict(out.holds([](int i) { return 16 - i; }));
}
