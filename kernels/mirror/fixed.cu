__global__ void twice(int *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] *= 2;
}

__global__ void mirror(const int *data, int *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = data[n - 1 - i];
}
