// The kernel chooses between two elements. A wrong stride takes one of them past the red zone, into the other array.
#include "../../support.cuh"

__global__ void merge(const int *odd, const int *even, int *out, int stride) {
    int i = threadIdx.x;
    out[i] = *(i % 2 ? &odd[i * stride] : &even[i]); //~ out-of-bounds
}

int main() {
    DeviceArray<int> odd(128, ones), even(8192, indices), out(2);
    merge<<<1, 2>>>(odd, even, out, 2560);
    out.print();
}
