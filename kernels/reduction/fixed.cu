__global__ void add_up(const int *in, int *sum) {
    __shared__ int partial[256];
    int t = threadIdx.x;
    partial[t] = in[t];
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (t < half) partial[t] += partial[t + half];
        __syncthreads();
    }
    if (t == 0) *sum = partial[0];
}
