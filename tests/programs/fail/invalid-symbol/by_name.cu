// Symbols were once named by strings.
#include "../../support.cuh"

__constant__ float gain;

__global__ void amplify(float *signal) { signal[threadIdx.x] *= gain; }

int main() {
    float two = 2;
    cudaMemcpyToSymbol("gain", &two, sizeof two); //~ invalid-symbol
    DeviceArray<float> signal(32, ones);
    amplify<<<1, 32>>>(signal);
    signal.print();
}
