// Each block sums its own part in place, and only its first element is fetched from then on.
#include "../support.cuh"

__global__ void reduce(int *data, int *out) {
    int *mine = data + blockIdx.x * blockDim.x, t = threadIdx.x;
    for (int d = 1; d < blockDim.x; d *= 2) {
        if (t % (2 * d) == 0) mine[t] += mine[t + d];
        __syncthreads(); //~ without: global-race
    }
    if (t == 0) out[blockIdx.x] = mine[0];
}

int main() {
    DeviceArray<int> data(512, ones), out(4);
    reduce<<<4, 128>>>(data, out);
    return verdict(out.holds([](int) { return 128; }));
}
