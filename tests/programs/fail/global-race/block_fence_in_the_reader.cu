// The writer releases to the whole device, but the reader acquires only from its own block.
#include <cuda/atomic>

#include "../../support.cuh"

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

__global__ void pass(int *message, int *flag, int *out) {
    if (blockIdx.x == 0) {
        *message = 42; //~ global-race
        Flag(*flag).store(1, cuda::memory_order_release);
    } else {
        while (!Flag(*flag).load(cuda::memory_order_relaxed)) {}
        __threadfence_block();
        *out = *message; //~ global-race
    }
}

int main() {
    DeviceArray<int> message(1, zeros), flag(1, zeros), out(1);
    pass<<<2, 1>>>(message, flag, out);
    return verdict(*out.download() == 42);
}
