// Each launch leaves the rest to the next, but the loop stops one too soon.
#include "../../support.cuh"

__global__ void twice(int *data, int first, int n) {
    int i = first + blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) data[i] *= 2;
}

int main() {
    DeviceArray<int> data(900, ones);
    for (int chunk = 0; chunk < 900 / 256; chunk++) twice<<<2, 128>>>(data, chunk * 256, 900); //~ unwritten-output
    data.print();
}
