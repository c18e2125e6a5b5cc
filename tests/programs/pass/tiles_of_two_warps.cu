// A tile wider than a warp meets through atomics in shared memory, and a shuffle spreads the news.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "../support.cuh"

namespace cg = cooperative_groups;

__global__ void sum_tiles(const int *in, int *sums) {
    __shared__ cg::block_tile_memory<128> scratch;
    auto tile = cg::tiled_partition<64>(cg::this_thread_block(scratch));
    int sum = cg::reduce(tile, in[threadIdx.x], cg::plus<int>());
    if (tile.thread_rank() == 0) sums[tile.meta_group_rank()] = sum;
}

int main() {
    DeviceArray<int> in(128, ones), sums(2);
    sum_tiles<<<1, 128>>>(in, sums);
    return verdict(sums.holds([](int) { return 64; }));
}
