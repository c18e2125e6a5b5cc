// A cleared buffer, a count of nothing, a difference of nothing and the least of 0, 1, 2... are rightly zero.
#include "../support.cuh"

__global__ void clear(int *data) { data[threadIdx.x] = 0; }

__global__ void mismatches(const int *a, const int *b, int *count) {
    atomicAdd(count, a[threadIdx.x] != b[threadIdx.x]);
}

__global__ void distance(const int *a, const int *b, float *total) {
    atomicAdd(total, fabsf((float)a[threadIdx.x] - b[threadIdx.x]));
}

__global__ void least(const int *in, int *result) { atomicMin(result, in[threadIdx.x]); }

int main() {
    DeviceArray<int> from_zero(32, indices), minimum(1, scattered);
    DeviceArray<int> a(32, scattered), b(32, scattered), cleared(32, ones), count(1, zeros);
    DeviceArray<float> total(1, zeros);
    clear<<<1, 32>>>(cleared);
    mismatches<<<1, 32>>>(a, b, count);
    distance<<<1, 32>>>(a, b, total);
    least<<<1, 32>>>(from_zero, minimum);
    return verdict(minimum.holds(zeros) && cleared.holds(zeros) && count.holds(zeros) && total.holds(zeros));
}
