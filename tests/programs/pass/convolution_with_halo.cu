// The first threads of each block also load its halo.
#include "../support.cuh"

const int RADIUS = 2, BLOCK = 64, N = 256;
__constant__ int weights[2 * RADIUS + 1];

__global__ void convolve(const int *in, int *out) {
    __shared__ int tile[BLOCK + 2 * RADIUS];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    tile[t + RADIUS] = in[i];
    if (t < RADIUS) {
        tile[t] = i >= RADIUS ? in[i - RADIUS] : 0;
        tile[t + RADIUS + BLOCK] = i + BLOCK < N ? in[i + BLOCK] : 0;
    }
    __syncthreads(); //~ without: shared-race
    int sum = 0;
    for (int k = 0; k <= 2 * RADIUS; k++) sum += weights[k] * tile[t + k];
    out[i] = sum;
}

int main() {
    const int filter[] = {1, 4, 6, 4, 1};
    cudaMemcpyToSymbol(weights, filter, sizeof filter);
    DeviceArray<int> in(N, scattered), out(N);
    convolve<<<N / BLOCK, BLOCK>>>(in, out);
    return verdict(out.holds([&](int i) {
        int sum = 0;
        for (int j = i - RADIUS; j <= i + RADIUS; j++) sum += j >= 0 && j < N ? filter[j - i + RADIUS] * scattered(j) : 0;
        return sum;
    }));
}
