// A kernel with an instruction that the checks cannot follow. With an argument, there is a mistake as well.
#include "cases.cuh"

__global__ void sample(float *out, cudaTextureObject_t texture) { *out = texture ? tex1Dfetch<float>(texture, 0) : 1; }

int main(int argc, char **) {
    float *out, host;
    cudaMalloc(&out, sizeof host);
    sample<<<1, 1>>>(out, 0);
    cudaMemcpy(&host, out, sizeof host, cudaMemcpyDeviceToHost);
    cudaFree(out + argc - 1);
}
