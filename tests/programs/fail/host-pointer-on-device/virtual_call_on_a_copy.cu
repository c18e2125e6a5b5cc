// The object's bytes are on the device, and its table of virtual functions is not.
//@ cause: host-virtual-call
#include "../../support.cuh"

struct Shape {
    int side = 3;
    __host__ __device__ virtual int area() const { return side * side; }
};

__global__ void measure(const Shape *shape, int *area) {
    *area = shape->area(); //~ host-pointer-on-device
}

int main() {
    Shape shape, *copy;
    cudaMalloc(&copy, sizeof shape);
    cudaMemcpy(copy, &shape, sizeof shape, cudaMemcpyHostToDevice);
    DeviceArray<int> area(1);
    measure<<<1, 1>>>(copy, area);
    area.print();
}
