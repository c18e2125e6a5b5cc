__global__ void multiply(int *product, const int *factor) {
    product[threadIdx.x] *= factor[threadIdx.x];
}
