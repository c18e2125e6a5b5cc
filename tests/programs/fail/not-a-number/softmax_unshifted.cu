// The exponential overflows, and infinity over infinity is NaN.
#include "../../support.cuh"

__global__ void softmax(const float *score, float *out) {
    __shared__ float weights[32];
    weights[threadIdx.x] = expf(score[threadIdx.x]); //~ not-a-number
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 32; i++) sum += weights[i];
    out[threadIdx.x] = weights[threadIdx.x] / sum;
}

int main() {
    DeviceArray<float> score(32, [](int i) { return 70 + i; }), out(32);
    softmax<<<1, 32>>>(score, out);
    out.print();
}
