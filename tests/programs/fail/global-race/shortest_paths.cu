// Two edges into one vertex both lower its distance, and the longer can win.
#include "../../support.cuh"

struct Edge {
    int from, to, weight;
};

__global__ void relax(const Edge *edges, int count, const int *distance, int *next) {
    int e = threadIdx.x;
    if (e >= count) return;
    int through = distance[edges[e].from] + edges[e].weight;
    if (through < next[edges[e].to]) next[edges[e].to] = through; //~ global-race
}

int main() {
    const Edge graph[] = {{0, 2, 7}, {1, 3, 1}, {0, 4, 2}, {1, 2, 3}, {0, 5, 9}};
    auto start = [](int v) { return v < 2 ? 0 : 1000; };
    DeviceArray<Edge> edges(5, [&](int e) { return graph[e]; });
    DeviceArray<int> distance(6, start), next(6, start);
    relax<<<1, 32>>>(edges, 5, distance, next);
    next.print();
}
