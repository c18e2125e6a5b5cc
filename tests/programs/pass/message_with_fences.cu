// One thread's fence publishes what its whole block wrote before the barrier.
#include "../support.cuh"

__global__ void pass(int *message, volatile int *flag, int *out) {
    int t = threadIdx.x;
    if (blockIdx.x == 0) {
        message[t] = t;
        __syncthreads(); //~ without: global-race
        if (t == 0) {
            __threadfence(); //~ without: global-race
            *flag = 1;
        }
    } else {
        if (t == 0) {
            while (*flag == 0) {}
            __threadfence();
        }
        __syncthreads(); //~ without: global-race
        out[t] = message[t];
    }
}

int main() {
    DeviceArray<int> message(64, zeros), flag(1, zeros), out(64);
    pass<<<2, 64>>>(message, flag, out);
    return verdict(out.holds(indices));
}
