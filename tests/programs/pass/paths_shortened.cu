// Threads replace parents by ancestors while others follow them: by pointer jumping, and in a union-find.
#include "../support.cuh"

__global__ void jump(int *parent, int *more) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, above = parent[parent[i]];
    if (above != parent[i]) parent[i] = above, *more = 1; //~ note: global-race
}

__device__ int root(int *parent, int node) {
    for (int above; (above = parent[node]) != node; node = above)
        if (parent[above] != above) parent[node] = parent[above];
    return node;
}

__global__ void join(int *parent, int n) {
    int low = blockIdx.x * blockDim.x + threadIdx.x, high = (low * 5 + 1) % n;
    do {
        int a = root(parent, low), b = root(parent, high);
        low = min(a, b), high = max(a, b);
    } while (low != high && atomicCAS(&parent[high], high, low) != high);
}

int main() {
    DeviceArray<int> chains(256, [](int i) { return i % 64 ? i - 1 : i; }), more(1), sets(256, indices);
    do {
        cudaMemset(more, 0, sizeof(int));
        jump<<<2, 128>>>(chains, more);
    } while (*more.download());
    join<<<4, 64>>>(sets, 256);
    const int *links = sets.download();
    int roots = 0;
    for (int i = 0; i < 256; i++) roots += links[i] == i;
    return verdict(chains.holds([](int i) { return i / 64 * 64; }) && roots == 1);
}
