// The library swaps the whole word, even that of the last element, and beside a plain store.
#include <cuda/atomic>

#include "../support.cuh"

__global__ void count(unsigned short *x) {
    cuda::atomic_ref<unsigned short, cuda::thread_scope_device> counter(x[threadIdx.x % 2 * 2]);
    if (threadIdx.x == 0) x[1] = 7;
    counter.fetch_add(1, cuda::memory_order_relaxed); //~ note: global-race
}

int main() {
    DeviceArray<unsigned short> x(3, zeros);
    count<<<1, 64>>>(x);
    return verdict(x.holds([](int i) { return i == 1 ? 7 : 32; }));
}
