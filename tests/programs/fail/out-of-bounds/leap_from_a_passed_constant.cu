// As in leap_from_a_chosen_constant.cu, but the file makes pointers to constant memory.
#include "../../support.cuh"

__constant__ int before[8] = {1}, narrow[8] = {2}, wide[8] = {3};

__device__ __noinline__ int first(const int *table) { return *table; }

__global__ void look_up(int *out, int is_narrow, int step) {
    const int *table = is_narrow ? narrow : wide;
    out[threadIdx.x] = table[threadIdx.x + step]; //~ out-of-bounds
    out[threadIdx.x] += first(before) + first(out + threadIdx.x);
}

int main() {
    DeviceArray<int> out(4);
    look_up<<<1, 4>>>(out, 1, 9);
    out.print();
}
