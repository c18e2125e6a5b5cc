// The struct is copied to the device, and what it points at is not.
//@ cause: none
#include "../../support.cuh"

struct Vector {
    int length;
    float *elements;
};

__global__ void sum(const Vector *vector, float *out) {
    atomicAdd(out, vector->elements[threadIdx.x]); //~ host-pointer-on-device
}

int main() {
    Vector vector = {8, (float *)calloc(8, sizeof(float))};
    DeviceArray<Vector> copy(1, [&](int) { return vector; });
    DeviceArray<float> out(1, zeros);
    sum<<<1, 8>>>(copy, out);
    out.print();
}
