// CUB's merge reads one element past its keys in shared memory, and ignores it.
#include <cub/block/block_merge_sort.cuh>

#include "../support.cuh"

__global__ void sortDescending(int *values) {
    using Sort = cub::BlockMergeSort<int, 64, 2>;
    __shared__ Sort::TempStorage storage;
    int *own = values + 2 * threadIdx.x;
    int keys[] = {own[0], own[1]};
    Sort(storage).Sort(keys, [](int a, int b) { return a > b; });
    own[0] = keys[0], own[1] = keys[1];
}

int main() {
    DeviceArray<int> values(128, indices);
    sortDescending<<<1, 64>>>(values);
    return verdict(values.holds([](int i) { return 127 - i; }));
}
