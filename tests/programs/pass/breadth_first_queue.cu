// A vertex is looked at before it is claimed with an atomic. Vertex v leads to v + 1 and v + 2.
#include "../support.cuh"

const int N = 60, UNSEEN = -1;

__global__ void expand(const int *frontier, int size, int *level, int depth, int *next, int *next_size) {
    if (threadIdx.x >= size) return;
    int from = frontier[threadIdx.x];
    for (int to = from + 1; to <= from + 2 && to < N; to++)
        if (level[to] == UNSEEN && atomicCAS(&level[to], UNSEEN, depth) == UNSEEN) next[atomicAdd(next_size, 1)] = to;
}

int main() {
    DeviceArray<int> level(N, [](int v) { return v == 0 ? 0 : UNSEEN; }), even(N), odd(N), next_size(1);
    cudaMemset(even, 0, sizeof(int));
    int *queues[] = {even, odd};
    for (int depth = 1, size = 1; size > 0; depth++) {
        cudaMemset(next_size, 0, sizeof(int));
        expand<<<1, 32>>>(queues[(depth - 1) % 2], size, level, depth, queues[depth % 2], next_size);
        size = *next_size.download();
    }
    return verdict(level.holds([](int v) { return (v + 1) / 2; }));
}
