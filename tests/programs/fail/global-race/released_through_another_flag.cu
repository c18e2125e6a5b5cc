// A release publishes only through its own location.
#include <cuda/atomic>

#include "../../support.cuh"

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

__global__ void pass(int *message, int *flags, int *out) {
    if (blockIdx.x == 0) {
        *message = 42; //~ global-race
        Flag(flags[0]).store(1, cuda::memory_order_release);
        Flag(flags[1]).store(1, cuda::memory_order_relaxed);
    } else {
        while (!Flag(flags[1]).load(cuda::memory_order_acquire)) {}
        *out = *message; //~ global-race
    }
}

int main() {
    DeviceArray<int> message(1, zeros), flags(2, zeros), out(1);
    pass<<<2, 1>>>(message, flags, out);
    return verdict(*out.download() == 42);
}
