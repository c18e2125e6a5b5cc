// In round k nothing in row or column k gets shorter. So what is read is not written, or only with the value that it has.
#include "../support.cuh"

const int N = 18;

__global__ void through(int *distance, int k) {
    int i = threadIdx.y, j = threadIdx.x, via = distance[i * N + k] + distance[k * N + j];
    if (via < distance[i * N + j]) distance[i * N + j] = via;
}

__global__ void always_storing(int *distance, int k) {
    int i = blockIdx.x, j = threadIdx.x;
    distance[i * N + j] = min(distance[i * N + j], distance[i * N + k] + distance[k * N + j]); //~ note: global-race
}

// It has too many blocks for an experiment to run them all.
__global__ void a_block_each(int *distance, int k) {
    int i = blockIdx.y, j = blockIdx.x;
    distance[i * N + j] = min(distance[i * N + j], distance[i * N + k] + distance[k * N + j]); //~ note: global-race
}

__global__ void in_a_tile(int *distance) {
    __shared__ int tile[N][N];
    int i = threadIdx.y, j = threadIdx.x;
    tile[i][j] = distance[i * N + j];
    for (int k = 0; k < N; k++) {
        __syncthreads(); //~ without: shared-race
        tile[i][j] = min(tile[i][j], tile[i][k] + tile[k][j]); //~ note: shared-race
    }
    distance[i * N + j] = tile[i][j];
}

int main() {
    auto apart = [](int e) { return abs(e / N - e % N); };
    auto roads = [&](int e) { return apart(e) <= 1 ? apart(e) : 1000; };
    DeviceArray<int> first(N * N, roads), second(N * N, roads), third(N * N, roads), fourth(N * N, roads);
    for (int k = 0; k < N; k++) {
        through<<<1, dim3(N, N)>>>(first, k);
        always_storing<<<N, N>>>(second, k);
        a_block_each<<<dim3(N, N), 1>>>(fourth, k);
    }
    in_a_tile<<<1, dim3(N, N)>>>(third);
    return verdict(first.holds(apart) && second.holds(apart) && third.holds(apart) && fourth.holds(apart));
}
