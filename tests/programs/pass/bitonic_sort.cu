// The lower thread of each pair compares and swaps it.
#include "../support.cuh"

const int N = 128;

__global__ void sort(int *data) {
    __shared__ int keys[N];
    int t = threadIdx.x;
    keys[t] = data[t];
    __syncthreads();
    for (int run = 2; run <= N; run *= 2)
        for (int d = run / 2; d > 0; d /= 2) {
            int partner = t ^ d;
            if (partner > t && (keys[t] > keys[partner]) == ((t & run) == 0)) {
                int kept = keys[t];
                keys[t] = keys[partner];
                keys[partner] = kept;
            }
            __syncthreads(); //~ without: shared-race
        }
    data[t] = keys[t];
}

int main() {
    DeviceArray<int> data(N, [](int i) { return i * 37 % N; });
    sort<<<1, N>>>(data);
    return verdict(data.holds(indices));
}
