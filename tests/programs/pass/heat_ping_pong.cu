// Two buffers change roles after each step, and only one is fetched.
#include "../support.cuh"

const int N = 66;

__global__ void step(const float *now, float *next) {
    int i = threadIdx.x + 1;
    next[i] = now[i] + 0.25f * (now[i - 1] - 2 * now[i] + now[i + 1]);
}

int main() {
    DeviceArray<float> first(N, indices), second(N, indices);
    float *now = first, *next = second;
    for (int round = 0; round < 10; round++) {
        step<<<1, N - 2>>>(now, next);
        float *older = now;
        now = next, next = older;
    }
    return verdict(first.holds(indices));
}
