// `sizeof` gives the size of the vector's own three pointers, not that of its elements.
#include <vector>

#include "../../support.cuh"

__global__ void squares(int *out) { out[threadIdx.x] = threadIdx.x * threadIdx.x; }

int main() {
    std::vector<int> out(64);
    DeviceArray<int> d_out(64);
    squares<<<1, 64>>>(d_out);
    cudaMemcpy(out.data(), d_out, sizeof(out), cudaMemcpyDeviceToHost); //~ result-not-copied
    printf("%d\n", out[63]);
}
