// The top level of a scan has no use for the total that every level produces.
#include "../support.cuh"

__global__ void scan(const int *in, int *out, int *total) {
    int sum = 0;
    for (int i = 0; i <= threadIdx.x; i++) sum += in[i];
    out[threadIdx.x] = sum;
    if (threadIdx.x == blockDim.x - 1) *total = sum;
}

int main() {
    DeviceArray<int> in(4, ones), out(4), total(1);
    scan<<<1, 4>>>(in, out, total);
    return verdict(out.holds([](int i) { return i + 1; }));
}
