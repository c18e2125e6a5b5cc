// Tiles of eight threads reduce by shuffles, and those that find an odd sum count themselves together.
#include <cooperative_groups.h>

#include "../support.cuh"

namespace cg = cooperative_groups;

__global__ void sums(const int *in, int *out, int *odd) {
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    int value = in[block.thread_rank()];
    for (int d = tile.size() / 2; d > 0; d /= 2) value += tile.shfl_xor(value, d);
    if (tile.thread_rank() == 0) out[tile.meta_group_rank()] = value;
    if (value % 2) {
        cg::coalesced_group active = cg::coalesced_threads();
        if (active.thread_rank() == 0) atomicAdd(odd, active.size());
    }
}

int main() {
    DeviceArray<int> in(64, [](int i) { return i % 8 == 0 ? i / 8 : 0; }), out(8), odd(1, zeros);
    sums<<<1, 64>>>(in, out, odd);
    return verdict(out.holds(indices) && *odd.download() == 32);
}
