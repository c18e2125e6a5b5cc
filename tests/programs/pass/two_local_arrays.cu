// One pointer goes to either of two local arrays.
#include "../support.cuh"

__global__ void choose(const int *in, int *out) {
    int evens[4], odds[6];
    for (int i = 0; i < 4; i++) evens[i] = in[2 * i];
    for (int i = 0; i < 6; i++) odds[i] = in[2 * i + 1];
    int t = threadIdx.x;
    const int *row = t % 2 ? odds : evens;
    out[t] = row[t % 2 ? t / 2 % 6 : t / 2 % 4];
}

int main() {
    DeviceArray<int> in(12, indices), out(24);
    choose<<<1, 24>>>(in, out);
    return verdict(out.holds([](int t) { return t % 2 ? t % 12 : t % 8; }));
}
