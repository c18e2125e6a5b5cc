// Only the front of the output is filled. The host copies all of it, and stops at the count.
#include "../support.cuh"

__global__ void keepOdd(const int *in, int *out, int *count) {
    int value = in[threadIdx.x];
    if (value % 2) out[atomicAdd(count, 1)] = value;
}

int main() {
    DeviceArray<int> in(64, indices), out(64), count(1, zeros);
    keepOdd<<<1, 64>>>(in, out, count);
    const int *kept = out.download();
    int sum = 0;
    for (int i = count.download()[0]; i > 0; i--) sum += kept[i - 1];
    return verdict(sum == 32 * 32);
}
