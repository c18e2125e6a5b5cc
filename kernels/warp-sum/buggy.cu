// One warp adds up n numbers, where n is at most 32.
__global__ void warp_sum(const int *in, int *sum, int n) {
    int lane = threadIdx.x;
    if (lane >= n) return;
    int value = in[lane];
    for (int offset = 16; offset > 0; offset /= 2)
        value += __shfl_down_sync(0xffffffff, value, offset);
    if (lane == 0) *sum = value;
}
