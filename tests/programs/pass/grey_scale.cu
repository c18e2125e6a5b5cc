// Three-byte pixels, whose neighbours share words.
#include "../support.cuh"

__global__ void to_grey(const uchar3 *in, unsigned char *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = (in[i].x + in[i].y + in[i].z) / 3; //~ without: out-of-bounds
}

int main() {
    DeviceArray<uchar3> in(201, [](int i) { return make_uchar3(i, i + 1, i + 2); });
    DeviceArray<unsigned char> out(201);
    to_grey<<<4, 64>>>(in, out, 201);
    return verdict(out.holds([](int i) { return i + 1; }));
}
