// Distances are read from one array and lowered atomically in another.
#include "../support.cuh"

const int N = 20;

__global__ void relax(const int *distance, int *next) {
    int from = threadIdx.x, hop = threadIdx.y + 1, to = from + hop;
    if (to < N) atomicMin(&next[to], distance[from] + hop * hop);
}

int main() {
    auto start = [](int v) { return v == 0 ? 0 : 1000; };
    DeviceArray<int> distance(N, start), next(N, start);
    for (int round = 1; round < N; round++) {
        relax<<<1, dim3(N, 3)>>>(distance, next);
        cudaMemcpy(distance, next, N * sizeof(int), cudaMemcpyDeviceToDevice);
    }
    return verdict(distance.holds(indices));
}
