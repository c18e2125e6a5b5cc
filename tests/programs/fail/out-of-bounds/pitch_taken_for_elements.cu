//@ cause: pitch-in-elements
__global__ void fill(float *rows, size_t pitch) {
    rows[threadIdx.y * pitch + threadIdx.x] = 1; //~ out-of-bounds
}

int main() {
    float *rows, host[8][10];
    size_t pitch;
    cudaMallocPitch(&rows, &pitch, sizeof host[0], 8);
    fill<<<1, dim3(10, 8)>>>(rows, pitch);
    cudaMemcpy2D(host, sizeof host[0], rows, pitch, sizeof host[0], 8, cudaMemcpyDeviceToHost);
    cudaFree(rows);
}
