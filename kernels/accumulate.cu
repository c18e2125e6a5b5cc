__global__ void add_up(const int *in, int *sum) {
    atomicAdd(sum, in[threadIdx.x]);
}
