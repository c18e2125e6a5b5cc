// Adds the second half of 64 numbers to the first.
__global__ void fold(const int *in, int *out) {
    __shared__ int tile[64];
    int t = threadIdx.x;
    tile[t] = in[t];
    __syncthreads();
    if (t < 32) {
        out[t] = tile[t] + tile[t + 32];
    }
}
