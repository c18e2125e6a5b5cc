// The kernel would take too many registers for 1024 threads, but for the flag.
//@ flags: -maxrregcount=64
#include <cstdio>

#include "../many_registers.cuh"

int main() {
    float data[1024] = {}, *d_data;
    cudaMalloc(&d_data, sizeof data);
    cudaMemcpy(d_data, data, sizeof data, cudaMemcpyHostToDevice);
    mix<<<1, 1024>>>(d_data, 1);
    cudaMemcpy(data, d_data, sizeof data, cudaMemcpyDeviceToHost);
    cudaFree(d_data);
    puts(data[1023] != 0 ? "OK" : "WRONG");
}
