// Every value lands one place late.
//@ cause: index-shifted
#include "../../support.cuh"

__global__ void squares(int *out, int n) {
    int number = threadIdx.x + 1;
    if (number <= n) out[number] = number * number; //~ out-of-bounds
}

int main() {
    DeviceArray<int> out(50, zeros);
    squares<<<1, 64>>>(out, 50);
    out.print();
}
