// Each step reads one half of the buffer and writes the other.
#include "../support.cuh"

const int N = 128;

__global__ void scan(const int *in, int *out) {
    __shared__ int buffer[2][N];
    int t = threadIdx.x, from = 0;
    buffer[0][t] = in[t];
    __syncthreads(); //~ without: shared-race
    for (int d = 1; d < N; d *= 2, from = 1 - from) {
        buffer[1 - from][t] = buffer[from][t] + (t >= d ? buffer[from][t - d] : 0);
        __syncthreads(); //~ without: shared-race
    }
    out[t] = buffer[from][t];
}

int main() {
    DeviceArray<int> in(N, indices), out(N);
    scan<<<1, N>>>(in, out);
    return verdict(out.holds([](int i) { return i * (i + 1) / 2; }));
}
