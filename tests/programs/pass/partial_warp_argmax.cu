// Two values are shuffled, and compared only if they come from a lane that is there.
#include "../support.cuh"

__global__ void argmax(const float *in, int *out, int n) {
    int lane = threadIdx.x;
    unsigned mask = __ballot_sync(~0u, lane < n);
    if (lane >= n) return;
    float best = in[lane];
    int at = lane;
    for (int d = 16; d > 0; d /= 2) {
        float other = __shfl_down_sync(mask, best, d);
        int other_at = __shfl_down_sync(mask, at, d);
        if (lane + d < n && (other > best || (other == best && other_at < at))) best = other, at = other_at;
    }
    if (lane == 0) *out = at;
}

int main() {
    DeviceArray<float> in(21, [](int i) { return i == 17 ? 99 : i; });
    DeviceArray<int> out(1);
    argmax<<<1, 32>>>(in, out, 21);
    return verdict(*out.download() == 17);
}
