// Whoever finds the bit clear sets it and marks the vertex, which is safe to do twice.
#include "../support.cuh"

__global__ void visit(const int *neighbours, unsigned *visited, int *level) {
    int v = neighbours[threadIdx.x];
    if (!(visited[v / 32] >> v % 32 & 1)) { //~ note: global-race
        atomicOr(&visited[v / 32], 1u << v % 32);
        level[v] = 1;
    }
}

int main() {
    DeviceArray<int> neighbours(128, [](int i) { return i * 7 % 64; }), level(64, zeros);
    DeviceArray<unsigned> visited(2, zeros);
    visit<<<1, 128>>>(neighbours, visited, level);
    return verdict(level.holds([](int) { return 1; }));
}
