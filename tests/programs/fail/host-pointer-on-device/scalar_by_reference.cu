// A reference parameter is a pointer to the host's variable.
#include "../../support.cuh"

__global__ void scale(float *data, const float &factor) {
    data[threadIdx.x] *= factor; //~ host-pointer-on-device
}

int main() {
    DeviceArray<float> data(32, ones);
    float factor = 3;
    scale<<<1, 32>>>(data, factor);
    data.print();
}
