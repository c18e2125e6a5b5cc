// Races, some of which a comment accepts.
#include "cases.cuh"

__global__ void count(int *total, int *other) {
    *total += 1; // pitfalls: allow(global-race)
    if (other) *other += 1; // other
}
__global__ void hand_over(int *box) {
    if (threadIdx.x == 0) box[1] = 7;
    if (threadIdx.x == 32) box[2] = box[1]; /* pitfalls: allow(shared-race, global-race) */
}
__global__ void misspelt(int *total) { *total += 1; } // pitfalls: allow(race)

int main(int argc, char **argv) {
    int *a, *b, host[4] = {};
    cudaMalloc(&a, sizeof host);
    cudaMalloc(&b, sizeof host);
    for (int *buffer : {a, b}) cudaMemcpy(buffer, host, sizeof host, cudaMemcpyHostToDevice);
    CASE("accepted") count<<<1, 64>>>(a, nullptr), hand_over<<<1, 64>>>(b);
    CASE("elsewhere") count<<<1, 64>>>(a, b); // pitfalls: allow(global-race)
    CASE("misspelt") misspelt<<<1, 64>>>(a);
    for (int *buffer : {a, b}) cudaMemcpy(host, buffer, sizeof host, cudaMemcpyDeviceToHost), cudaFree(buffer);
}
