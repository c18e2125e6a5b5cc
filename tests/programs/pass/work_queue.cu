// Blocks take tasks from a counter until none is left.
#include "../support.cuh"

__global__ void work(int *next, int tasks, int *out) {
    __shared__ int task;
    while (true) {
        if (threadIdx.x == 0) task = atomicAdd(next, 1);
        __syncthreads();
        int mine = task;
        __syncthreads();
        if (mine >= tasks) return;
        out[mine * blockDim.x + threadIdx.x] = mine;
    }
}

int main() {
    DeviceArray<int> next(1, zeros), out(10 * 64);
    work<<<3, 64>>>(next, 10, out);
    return verdict(out.holds([](int i) { return i / 64; }));
}
