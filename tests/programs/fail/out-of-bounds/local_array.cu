// A digit can be 9, and there are nine counters.
#include "../../support.cuh"

__global__ void commonest_digit(const int *numbers, int *out) {
    int counts[9] = {};
    for (int rest = numbers[threadIdx.x]; rest > 0; rest /= 10) counts[rest % 10]++; //~ out-of-bounds
    int best = 0;
    for (int d = 1; d < 9; d++)
        if (counts[d] > counts[best]) best = d;
    out[threadIdx.x] = best;
}

int main() {
    DeviceArray<int> numbers(32, [](int i) { return 1000 + i; }), out(32);
    commonest_digit<<<1, 32>>>(numbers, out);
    out.print();
}
