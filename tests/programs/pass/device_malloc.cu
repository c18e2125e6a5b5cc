// Memory that one thread frees can be handed to another.
#include "../support.cuh"

__global__ void triangle(int *out) {
    int n = blockIdx.x * blockDim.x + threadIdx.x + 1, sum = 0;
    volatile int *terms = (int *)malloc(n * sizeof(int));
    for (int i = 0; i < n; i++) terms[i] = i;
    for (int i = 0; i < n; i++) sum += terms[i];
    free((void *)terms);
    out[n - 1] = sum;
}

int main() {
    DeviceArray<int> out(64);
    triangle<<<4, 16>>>(out);
    return verdict(out.holds([](int i) { return i * (i + 1) / 2; }));
}
