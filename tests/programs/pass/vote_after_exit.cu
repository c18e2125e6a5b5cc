// Lanes that have left the kernel need not come to a vote that names them.
#include "../support.cuh"

__global__ void count_odd(const int *in, int *out, int n) {
    int i = threadIdx.x;
    if (i >= n) return; //~ without: out-of-bounds
    unsigned odd = __ballot_sync(0xffffffff, in[i] % 2);
    if (i % 32 == 0) atomicAdd(out, __popc(odd));
}

int main() {
    DeviceArray<int> in(50, indices), out(1, zeros);
    count_odd<<<1, 64>>>(in, out, 50);
    return verdict(*out.download() == 25);
}
