__device__ int total = 0;

__global__ void add_up(const int *in) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    total += in[i];
}
