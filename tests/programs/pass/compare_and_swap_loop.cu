// The first guess is a plain read of memory that others change atomically.
#include "../support.cuh"

__device__ void multiply_atomically(double *target, double factor) {
    unsigned long long *bits = (unsigned long long *)target, old = *bits, assumed;
    do {
        assumed = old;
        old = atomicCAS(bits, assumed, __double_as_longlong(factor * __longlong_as_double(assumed)));
    } while (old != assumed);
}

__global__ void product(double *out) { multiply_atomically(out, threadIdx.x % 4 == 0 ? 2 : 1); }

int main() {
    DeviceArray<double> out(1, ones);
    product<<<2, 40>>>(out);
    return verdict(*out.download() == 1 << 20);
}
