// Fours are moved together, and what is left over one by one.
#include "../support.cuh"

__global__ void copy(const int *in, int *out, int n) {
    int i = threadIdx.x;
    if (i < n / 4) reinterpret_cast<int4 *>(out)[i] = reinterpret_cast<const int4 *>(in)[i];
    if (i < n % 4) out[n - 1 - i] = in[n - 1 - i];
}

int main() {
    DeviceArray<int> in(103, indices), out(103);
    copy<<<1, 32>>>(in, out, 103);
    return verdict(out.holds(indices));
}
