// The flag itself is no race, but a relaxed store does not publish the message.
#include <cuda/atomic>

#include "../../support.cuh"

using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

__global__ void send(int *mail) {
    mail[0] = 42;
    Flag(mail[1]).store(1, cuda::memory_order_relaxed);
}

__global__ void receive(int *mail, int *out) { *out = Flag(mail[1]).load(cuda::memory_order_acquire) ? mail[0] : 42; }

int main() {
    DeviceArray<int> mail(2, zeros), out(1);
    cudaStream_t one, other;
    cudaStreamCreate(&one), cudaStreamCreate(&other);
    send<<<1, 1, 0, one>>>(mail);
    receive<<<1, 1, 0, other>>>(mail, out); //~ stream-race
    return verdict(*out.download() == 42);
}
