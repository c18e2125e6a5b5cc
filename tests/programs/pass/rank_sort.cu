// A scatter whose targets depend on the data, and never collide.
#include "../support.cuh"

__global__ void place(const int *in, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, rank = 0;
    for (int j = 0; j < n; j++) rank += in[j] < in[i] || (in[j] == in[i] && j < i);
    out[rank] = in[i];
}

int main() {
    DeviceArray<int> in(96, [](int i) { return i * 29 % 48; }), out(96);
    place<<<3, 32>>>(in, out, 96);
    return verdict(out.holds([](int i) { return i / 2; }));
}
