// Insertion sort in a local array, right up to both of its ends.
#include "../support.cuh"

__global__ void medians(const int *in, int *out, int width) {
    int window[9];
    for (int k = 0; k < width; k++) {
        int value = in[threadIdx.x * width + k], slot = k;
        for (; slot > 0 && window[slot - 1] > value; slot--) window[slot] = window[slot - 1];
        window[slot] = value;
    }
    out[threadIdx.x] = window[width / 2];
}

int main() {
    DeviceArray<int> in(32 * 9, [](int i) { return i / 9 + (8 - i % 9 * 2 % 9); }), out(32);
    medians<<<1, 32>>>(in, out, 9);
    return verdict(out.holds([](int t) { return t + 4; }));
}
