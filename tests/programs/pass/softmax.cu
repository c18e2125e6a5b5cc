// A shared array is used for one reduction and then for another.
#include "../support.cuh"

const int N = 64;

template <class Combine> __device__ float reduce(float *part, float mine, Combine combine) {
    part[threadIdx.x] = mine;
    for (int d = N / 2; d > 0; d /= 2) {
        __syncthreads();
        if (threadIdx.x < d) part[threadIdx.x] = combine(part[threadIdx.x], part[threadIdx.x + d]);
    }
    __syncthreads();
    return part[0];
}

__global__ void softmax(float *rows) {
    __shared__ float part[N];
    float &mine = rows[blockIdx.x * N + threadIdx.x];
    float power = expf(mine - reduce(part, mine, [](float a, float b) { return fmaxf(a, b); }));
    __syncthreads(); //~ without: shared-race
    mine = power / reduce(part, power, [](float a, float b) { return a + b; });
}

int main() {
    DeviceArray<float> rows(2 * N, [](int i) { return scattered(i) / 100.f; });
    softmax<<<2, N>>>(rows);
    const float *result = rows.download();
    float sum = 0;
    for (int i = 0; i < 2 * N; i++) sum += result[i];
    return verdict(fabsf(sum - 2) < 1e-4f);
}
