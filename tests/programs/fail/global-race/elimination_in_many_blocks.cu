// It looks like Floyd-Warshall, but each round clears the column that the rest of the row still reads.
#include "../../support.cuh"

const int N = 18;

__global__ void eliminate(float *a, int k) {
    int i = blockIdx.y, j = blockIdx.x;
    if (i != k) a[i * N + j] -= a[i * N + k] / a[k * N + k] * a[k * N + j]; //~ global-race
}

int main() {
    DeviceArray<float> a(N * N, [](int e) { return e / N == e % N ? 40.0f : 1.0f; });
    for (int k = 0; k < N; k++) eliminate<<<dim3(N, N), 1>>>(a, k);
    a.print();
}
