// Several threads find the flag clear, and each counts itself as the first.
#include "../../support.cuh"

__global__ void count_kinds(int *seen, int *kinds) {
    int *mine = &seen[threadIdx.x % 4];
    if (!*mine) { //~ global-race
        atomicExch(mine, 1);
        atomicAdd(kinds, 1);
    }
}

int main() {
    DeviceArray<int> seen(4, zeros), kinds(1, zeros);
    count_kinds<<<2, 64>>>(seen, kinds);
    return verdict(*kinds.download() == 4);
}
