// A grid's barrier orders only what came before it.
#include <cooperative_groups.h>

#include "../support.cuh"

__global__ void reverse(int *values) {
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    int i = grid.thread_rank();
    values[i] = i;
    grid.sync(); //~ without: global-race
    int other = values[grid.size() - 1 - i];
    grid.sync(); //~ without: global-race
    values[i] = other;
}

int main() {
    DeviceArray<int> values(256, zeros);
    int *pointer = values;
    void *arguments[] = {&pointer};
    cudaLaunchCooperativeKernel((void *)reverse, 4, 64, arguments);
    return verdict(values.holds([](int i) { return 255 - i; }));
}
