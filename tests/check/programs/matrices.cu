// Kernels that index in two dimensions, and some that only look as if they did.
#define X (blockIdx.x * blockDim.x + threadIdx.x)
#define Y (blockIdx.y * blockDim.y + threadIdx.y)

__global__ void fill(int *out, int width, int height) {
    if (X < width && Y < height) out[Y * width + X] = Y * 100 + X;
}

__global__ void transpose(const int *in, int *out, int width, int height) {
    if (X < width && Y < height) out[X * height + Y] = in[Y * width + X];
}

__global__ void wrongStride(int *out, int width, int height) {
    if (X < width && Y < height) out[Y * height + X] = X;
}

__global__ void fillFixed(int *out) { out[Y * 64 + X] = 1; }

__global__ void fillPitched(char *out, size_t pitch) { ((int *)(out + blockIdx.x * pitch))[threadIdx.x] = 1; }

__global__ void twoRowsEach(int *out, int width) {
    for (int row = 2 * Y; row < 2 * Y + 2; row++) out[row * width + X] = 1;
}

__global__ void twoFixedRowsEach(int *out) {
    for (int row = 2 * Y; row < 2 * Y + 2; row++) out[row * 16 + X] = 1;
}

__global__ void numbered(int *out) { out[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] = 1; }

int *upload(int count) {
    int *host = (int *)calloc(count, sizeof(int)), *device;
    cudaMalloc(&device, count * sizeof(int));
    cudaMemcpy(device, host, count * sizeof(int), cudaMemcpyHostToDevice);
    free(host);
    return device;
}

int main() {
    int *overlapped = upload(20 * 30);
    int *image, *turned, *partial, *large, *fixed, *pitched, *paired, *fixedPairs, *list, *reused;
    cudaMalloc(&image, 20 * 40 * 4);
    cudaMalloc(&turned, 40 * 20 * 4);
    cudaMalloc(&partial, 20 * 40 * 4);
    cudaMalloc(&large, 4096 * 4096 * 4);
    cudaMalloc(&fixed, 32 * 64 * 4);
    cudaMalloc(&paired, 32 * 16 * 4);
    cudaMalloc(&fixedPairs, 32 * 16 * 4);
    cudaMalloc(&list, 4 * 256 * 4);
    cudaMalloc(&reused, 20 * 40 * 4);
    size_t pitch;
    cudaMallocPitch(&pitched, &pitch, 10 * 4, 6);
    dim3 block(16, 16);
    fill<<<dim3(3, 2), block>>>(image, 40, 20);
    transpose<<<dim3(3, 2), block>>>(image, turned, 40, 20);
    fill<<<dim3(2, 3), block>>>(partial, 40, 20);
    fill<<<dim3(9, 2), block>>>(large, 4096, 4096);
    fillFixed<<<dim3(4, 2), block>>>(fixed);
    fillPitched<<<6, 10>>>((char *)pitched, pitch);
    twoRowsEach<<<1, block>>>(paired, 16);
    twoFixedRowsEach<<<1, block>>>(fixedPairs);
    numbered<<<4, block>>>(list);
    fill<<<dim3(3, 2), block>>>(reused, 40, 20);
    fill<<<dim3(2, 3), block>>>(reused, 20, 40);
    static int host[20 * 40];
    cudaMemcpy(host, partial, sizeof host, cudaMemcpyDeviceToHost);
    wrongStride<<<dim3(2, 2), block>>>(overlapped, 30, 20);
    cudaDeviceReset();
}
