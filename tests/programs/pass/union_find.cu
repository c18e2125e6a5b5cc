// The walk to a root may see old links. The compare-and-swap finds that out, and the walk goes on.
#include "../support.cuh"

__device__ int root(const int *parent, int node) {
    while (parent[node] != node) node = parent[node];
    return node;
}

__global__ void joinNeighbours(int *parent) {
    int low = blockIdx.x * blockDim.x + threadIdx.x, high = low + 1;
    do {
        int a = root(parent, low), b = root(parent, high);
        low = min(a, b), high = max(a, b);
    } while (low != high && atomicCAS(&parent[high], high, low) != high);
}

int main() {
    DeviceArray<int> parent(129, indices);
    joinNeighbours<<<2, 64>>>(parent);
    const int *links = parent.download();
    int roots = 0;
    for (int i = 0; i < 129; i++) roots += links[i] == i;
    return verdict(roots == 1);
}
