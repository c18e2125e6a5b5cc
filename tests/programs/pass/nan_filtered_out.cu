// A NaN that a later kernel drops never reaches the host, and -1 only has the bits of one.
#include "../support.cuh"

struct Entry {
    float ratio;
    int owner;
};

__global__ void divide(const float *in, float *ratio) { ratio[threadIdx.x] = in[threadIdx.x] / in[threadIdx.x]; }

__global__ void tidy(const float *ratio, Entry *out) {
    bool is_missing = isnan(ratio[threadIdx.x]);
    out[threadIdx.x] = {is_missing ? 0 : ratio[threadIdx.x], is_missing ? -1 : 7};
}

int main() {
    DeviceArray<float> in(32, indices), ratio(32);
    DeviceArray<Entry> out(32);
    divide<<<1, 32>>>(in, ratio);
    tidy<<<1, 32>>>(ratio, out);
    return verdict(out.download()[0].owner == -1 && out.download()[5].ratio == 1);
}
