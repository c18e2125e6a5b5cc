// Only two of the 300 pages link to the same page, so only their shares collide.
#include "../../support.cuh"

__global__ void push(const int *link, const float *rank, float *next, int n) {
    int page = blockIdx.x * blockDim.x + threadIdx.x;
    if (page < n) next[link[page]] += 0.85f * rank[page]; //~ global-race
}

int main() {
    const int n = 300;
    DeviceArray<int> link(n, [](int page) { return page == 290 ? 8 : (page + 1) % n; });
    DeviceArray<float> rank(n, ones), next(n, zeros);
    push<<<3, 128>>>(link, rank, next, n);
    next.print();
}
