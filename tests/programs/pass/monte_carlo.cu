// Each thread stores its generator's state for a next launch that never comes.
#include "../support.cuh"

__global__ void seed(unsigned *state) { state[threadIdx.x] = 2654435761u * (threadIdx.x + 1); }

__device__ float uniform(unsigned &state) {
    state = state * 1664525 + 1013904223;
    return (state >> 8) / 16777216.f;
}

__global__ void throw_darts(unsigned *states, unsigned long long *hits) {
    unsigned state = states[threadIdx.x], mine = 0;
    for (int dart = 0; dart < 100; dart++) mine += hypotf(uniform(state), uniform(state)) <= 1;
    states[threadIdx.x] = state;
    atomicAdd(hits, mine); //~ without: global-race
}

int main() {
    DeviceArray<unsigned> states(128);
    DeviceArray<unsigned long long> hits(1, zeros);
    seed<<<1, 128>>>(states);
    throw_darts<<<1, 128>>>(states, hits);
    return verdict(fabs(*hits.download() * 4.0 / 12800 - 3.1416) < 0.1);
}
