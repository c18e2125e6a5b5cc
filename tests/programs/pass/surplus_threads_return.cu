// Threads past the end leave before the barrier, and nobody needs what they would have stored.
#include "../support.cuh"

__global__ void reverse(int *data, int n) {
    __shared__ int tile[128];
    int t = threadIdx.x;
    if (t >= n) return;
    tile[t] = data[t];
    __syncthreads(); //~ without: shared-race
    data[t] = tile[n - 1 - t];
}

int main() {
    DeviceArray<int> data(70, indices);
    reverse<<<1, 128>>>(data, 70);
    return verdict(data.holds([](int i) { return 69 - i; }));
}
