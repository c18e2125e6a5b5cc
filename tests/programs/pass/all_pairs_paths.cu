// In round k nothing in row or column k gets shorter, so what is read is not written.
#include "../support.cuh"

const int N = 16;

__global__ void through(int *distance, int k) {
    int i = threadIdx.y, j = threadIdx.x, via = distance[i * N + k] + distance[k * N + j];
    if (via < distance[i * N + j]) distance[i * N + j] = via;
}

int main() {
    auto apart = [](int e) { return abs(e / N - e % N); };
    DeviceArray<int> distance(N * N, [&](int e) { return apart(e) <= 1 ? apart(e) : 1000; });
    for (int k = 0; k < N; k++) through<<<1, dim3(N, N)>>>(distance, k);
    return verdict(distance.holds(apart));
}
