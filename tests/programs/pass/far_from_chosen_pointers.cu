// Cursors move far through two arrays, and each step takes an element from one of them, or from neither.
#include "../support.cuh"

constexpr int N = 4096;

__global__ void merge(const int *a, const int *b, int *out) {
    const int *left = a + threadIdx.x, *right = b + N - 1 - threadIdx.x;
#pragma unroll 1
    for (int i = threadIdx.x; i < N; i += blockDim.x, left += blockDim.x, right -= blockDim.x) {
        const int *chosen = i % 3 == 0 ? nullptr : i % 3 == 1 ? left : right;
        out[i] = chosen ? *chosen : -1;
    }
}

int main() {
    DeviceArray<int> a(N, indices), b(N, indices), out(N);
    merge<<<1, 64>>>(a, b, out);
    return verdict(out.holds([](int i) { return i % 3 == 0 ? -1 : i % 3 == 1 ? i : N - 1 - i; }));
}
