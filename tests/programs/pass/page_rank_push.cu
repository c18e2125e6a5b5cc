// Shares that meet at a page are added atomically.
#include "../support.cuh"

__global__ void push(const int *link, const float *rank, float *next, int n) {
    int page = blockIdx.x * blockDim.x + threadIdx.x;
    if (page < n) atomicAdd(&next[link[page]], rank[page]); //~ without: global-race
}

int main() {
    const int n = 300;
    DeviceArray<int> link(n, [](int page) { return page == 290 ? 8 : (page + 1) % n; });
    DeviceArray<float> rank(n, ones), next(n, zeros);
    push<<<3, 128>>>(link, rank, next, n);
    return verdict(next.holds([](int page) { return page == 8 ? 2 : page == 291 ? 0 : 1; }));
}
