// Modest recursion and a large fixed frame fit as it is. Deep recursion and a large block fit once the limits are raised.
#include <cstdio>

__host__ __device__ __noinline__ int hash(int depth) { return depth == 0 ? 0 : (3 * hash(depth - 1) + depth) % 1009; }

__global__ void recurse(int *out, int depth) { *out = hash(depth); }

__global__ void large_frame(int *out, int at) {
    int table[2000];
    for (int i = 0; i < 2000; i++) table[i * at % 2000] = i;
    *out = table[at];
}

__global__ void allocate(int *out, size_t bytes) {
    void *block = malloc(bytes);
    *out = block != nullptr;
    free(block);
}

int *d_out;

int result() {
    int out = -1;
    cudaMemcpy(&out, d_out, sizeof out, cudaMemcpyDeviceToHost);
    return out;
}

int main() {
    cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 << 20);
    cudaMalloc(&d_out, sizeof(int));
    recurse<<<1, 1>>>(d_out, 40);
    bool right = result() == hash(40);
    large_frame<<<1, 1>>>(d_out, 7);
    right &= result() == 1;
    cudaDeviceSetLimit(cudaLimitStackSize, 8 << 10);
    recurse<<<1, 1>>>(d_out, 300);
    right &= result() == hash(300);
    for (int again = 0; again < 3; again++) {
        allocate<<<1, 1>>>(d_out, 32 << 20);
        right &= result() == 1;
    }
    cudaFree(d_out);
    puts(right ? "OK" : "WRONG");
}
