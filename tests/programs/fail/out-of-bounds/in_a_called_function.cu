// The access is in a recursive function, and lands in the next allocation.
#include "../../support.cuh"

__device__ __noinline__ int subtree(const int *heap, int node, int n) {
    if (node > n) return 0;
    return heap[node] + subtree(heap, 2 * node + 1, n) + subtree(heap, 2 * node + 2, n); //~ out-of-bounds
}

__global__ void total(const int *heap, int n, int *out) { *out = subtree(heap, 0, n); }

int main() {
    DeviceArray<int> heap(128, ones), out(128, zeros);
    total<<<1, 1>>>(heap, 128, out);
    out.print();
}
