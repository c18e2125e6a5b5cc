// The first kernel's result is fetched, and the second's is not.
#include "../../support.cuh"

__global__ void twice(const int *in, int *out) { out[threadIdx.x] = 2 * in[threadIdx.x]; }
__global__ void square(const int *in, int *out) { out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x]; }

int main() {
    DeviceArray<int> in(64, indices), out(64);
    twice<<<1, 64>>>(in, out);
    const int *host = out.download();
    square<<<1, 64>>>(in, out); //~ result-not-copied
    printf("%d\n", host[63]);
}
