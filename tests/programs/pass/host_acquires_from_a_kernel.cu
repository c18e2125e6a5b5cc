// The host waits on a flag of system scope, and not on the stream.
#include <cuda/atomic>

#include "../support.cuh"

using Flag = cuda::atomic_ref<int, cuda::thread_scope_system>;

__global__ void send(int *mail) {
    mail[0] = 42;
    Flag(mail[1]).store(1, cuda::memory_order_release);
}

int main() {
    int *mail;
    cudaMallocHost(&mail, 2 * sizeof(int));
    mail[1] = 0;
    send<<<1, 1>>>(mail);
    while (!Flag(mail[1]).load(cuda::memory_order_acquire)) {}
    int message = mail[0];
    cudaDeviceSynchronize();
    cudaFreeHost(mail);
    return verdict(message == 42);
}
