// The look and the atomic reach the same element through a pointer that is loaded from a struct.
#include "../support.cuh"

struct Graph {
    int n, *level, *edges;
};

__global__ void first_edges(Graph *g) {
    for (int e = threadIdx.x; e < g->n; e += 32) {
        int v = g->edges[e];
        if (g->level[v] > e) atomicMin(&g->level[v], e);
    }
}

int main() {
    DeviceArray<int> level(8, [](int) { return 999; }), edges(200, [](int e) { return e % 8; });
    DeviceArray<Graph> g(1, [&](int) { return Graph{200, level, edges}; });
    first_edges<<<1, 32>>>(g);
    return verdict(level.holds(indices));
}
