// Low lanes get their own value back from a shuffle up, and ignore it.
#include "../support.cuh"

__global__ void scan(int *data) {
    int value = data[threadIdx.x];
    for (int d = 1; d < 32; d *= 2) {
        int below = __shfl_up_sync(0xffffffff, value, d);
        if (threadIdx.x % 32 >= d) value += below;
    }
    data[threadIdx.x] = value;
}

int main() {
    DeviceArray<int> data(64, ones);
    scan<<<1, 64>>>(data);
    return verdict(data.holds([](int i) { return i % 32 + 1; }));
}
