// One struct holds the message and the flag that releases it to a kernel in another stream.
#include <cuda/atomic>

#include "../support.cuh"

struct Mail {
    int message, flag;
};
using Flag = cuda::atomic_ref<int, cuda::thread_scope_device>;

__global__ void send(Mail *mail) {
    mail->message = 42;
    Flag(mail->flag).store(1, cuda::memory_order_release);
}

__global__ void receive(Mail *mail, int *out) {
    *out = Flag(mail->flag).load(cuda::memory_order_acquire) ? mail->message : 42;
}

int main() {
    DeviceArray<int> words(2, zeros), out(1);
    Mail *mail = (Mail *)(int *)words;
    cudaStream_t one, other;
    cudaStreamCreate(&one), cudaStreamCreate(&other);
    send<<<1, 1, 0, one>>>(mail);
    receive<<<1, 1, 0, other>>>(mail, out);
    return verdict(*out.download() == 42);
}
