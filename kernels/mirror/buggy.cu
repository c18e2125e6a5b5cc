__global__ void twice_and_mirror(int *data, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] *= 2;
    __syncthreads();
    out[i] = data[n - 1 - i];
}
