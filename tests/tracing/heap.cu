// Kernels that cannot be run twice, and so are traced in a single pass.
#define KERNEL(name) extern "C" __global__ void name(int *in, int *out)
#define SELF (blockIdx.x * blockDim.x + threadIdx.x)

__device__ int through_heap(int value) {
    volatile int *own = static_cast<int *>(malloc(sizeof(int)));
    *own = value;
    value = *own;
    free(const_cast<int *>(own));
    return value;
}

KERNEL(heap) { out[SELF] = SELF < 8 ? through_heap(in[SELF]) : 0; }

KERNEL(heap_racing) { in[0] += SELF < 8 ? through_heap(1) : 0; }
