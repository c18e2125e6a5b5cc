// Half the block loads 32 numbers, and the whole block writes them out twice.
__global__ void repeat(const int *in, int *out) {
    __shared__ int pattern[32];
    int t = threadIdx.x;
    if (t < 32) {
        pattern[t] = in[t];
        __syncthreads();
    }
    out[t] = pattern[t % 32];
}
