// Up the tree and down again, with two elements for each thread.
#include "../support.cuh"

__global__ void scan(int *data, int n) {
    extern __shared__ int tree[];
    int t = threadIdx.x, span = 1;
    tree[2 * t] = data[2 * t];
    tree[2 * t + 1] = data[2 * t + 1];
    for (int active = n / 2; active > 0; active /= 2, span *= 2) {
        __syncthreads(); //~ without: shared-race
        if (t < active) tree[span * (2 * t + 2) - 1] += tree[span * (2 * t + 1) - 1];
    }
    if (t == 0) tree[n - 1] = 0;
    for (int active = 1; active < n; active *= 2) {
        span /= 2;
        __syncthreads(); //~ without: shared-race
        if (t < active) {
            int left = span * (2 * t + 1) - 1, right = left + span, kept = tree[left];
            tree[left] = tree[right];
            tree[right] += kept;
        }
    }
    __syncthreads();
    data[2 * t] = tree[2 * t];
    data[2 * t + 1] = tree[2 * t + 1];
}

int main() {
    DeviceArray<int> data(256, ones);
    scan<<<1, 128, 256 * sizeof(int)>>>(data, 256);
    return verdict(data.holds(indices));
}
