// Threads that meet in a bin overwrite each other's counts.
//@ cause: lost-update
#include "../../support.cuh"

__global__ void histogram(const int *values, int *bins) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    bins[values[i] % 16]++; //~ global-race
}

int main() {
    DeviceArray<int> values(512, scattered), bins(16, zeros);
    histogram<<<4, 128>>>(values, bins);
    bins.print();
}
