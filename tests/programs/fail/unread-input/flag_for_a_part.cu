// The block count is rounded down, so the element that would have raised the flag is never looked at.
#include "../../support.cuh"

__global__ void find_negative(const int *values, int n, int *found) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n && values[i] < 0) *found = 1; //~ unread-input
}

int main() {
    const int n = 600;
    DeviceArray<int> values(n, [](int i) { return 590 - i; }), found(1, zeros);
    find_negative<<<n / 256, 256>>>(values, n, found);
    found.print();
}
