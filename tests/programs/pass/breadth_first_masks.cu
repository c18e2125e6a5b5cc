// Two parents may reach a vertex in one round, and then they store the same cost.
#include "../support.cuh"

const int N = 64;

__global__ void expand(bool *frontier, bool *reached, const bool *visited, int *cost) {
    int from = threadIdx.x;
    if (!frontier[from]) return;
    frontier[from] = false;
    for (int bit = 1; bit < N; bit *= 2)
        if (!visited[from ^ bit]) {
            cost[from ^ bit] = cost[from] + 1;
            reached[from ^ bit] = true;
        }
}

__global__ void advance(bool *frontier, bool *reached, bool *visited, bool *more) {
    int v = threadIdx.x;
    if (reached[v]) {
        frontier[v] = visited[v] = *more = true;
        reached[v] = false;
    }
}

int main() {
    auto source = [](int v) { return v == 0; };
    DeviceArray<bool> frontier(N, source), visited(N, source), reached(N, zeros), more(1);
    DeviceArray<int> cost(N, zeros);
    do {
        cudaMemset(more, 0, sizeof(bool));
        expand<<<1, N>>>(frontier, reached, visited, cost);
        advance<<<1, N>>>(frontier, reached, visited, more);
    } while (*more.download());
    return verdict(cost.holds([](int v) { return __builtin_popcount(v); }));
}
