// The mask comes from a ballot, and values from lanes outside it are ignored.
#include "../support.cuh"

__global__ void sum(const int *in, int *out, int n) {
    int i = threadIdx.x;
    unsigned mask = __ballot_sync(0xffffffff, i < n);
    if (i < n) {
        int value = in[i];
        for (int d = 16; d > 0; d /= 2) {
            int other = __shfl_down_sync(mask, value, d);
            if (i % 32 + d < 32 && i + d < n) value += other;
        }
        if (i % 32 == 0) atomicAdd(out, value);
    }
}

int main() {
    DeviceArray<int> in(45, indices), out(1, zeros);
    sum<<<1, 64>>>(in, out, 45);
    return verdict(*out.download() == 44 * 45 / 2);
}
