// A cooperative launch can wait for the whole grid.
#include <cooperative_groups.h>

#include "../support.cuh"

__global__ void reverse(int *scratch, int *out) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int i = grid.thread_rank();
    scratch[i] = i;
    grid.sync(); //~ without: global-race
    out[i] = scratch[grid.size() - 1 - i];
}

int main() {
    DeviceArray<int> scratch(256, zeros), out(256);
    int *pointers[] = {scratch, out};
    void *arguments[] = {&pointers[0], &pointers[1]};
    cudaLaunchCooperativeKernel((void *)reverse, 4, 64, arguments);
    return verdict(out.holds([](int i) { return 255 - i; }));
}
