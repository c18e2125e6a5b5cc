// A table of device pointers, each to an allocation of its own.
#include "../support.cuh"

__global__ void fill(int **rows) { rows[blockIdx.x][threadIdx.x] = blockIdx.x + threadIdx.x; }

int main() {
    DeviceArray<int> first(20), second(20);
    DeviceArray<int *> rows(2, [&](int r) -> int * { return r ? second : first; });
    fill<<<2, 20>>>(rows);
    return verdict(first.holds(indices) && second.holds([](int i) { return i + 1; }));
}
