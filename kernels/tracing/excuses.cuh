// Proves a race harmless: all its accesses store one value, or are atomics and reads that an atomic checks again.
//
// The host still has to see such a race, to make a note of it. But it need not see it in every element.
//
// A cell has no room for a value. So a buffer has a table of them, in which granules that lie far apart share an entry.
// The first store to reach an entry sets it for the whole launch, and only stores of that value are excusable.
//
// A small shared variable has a table too, whose entries hold for one phase. There, only stores are excusable.
#pragma once

#include "block.cuh"
#include "cell.cuh"

// Whether a store to a single granule brings the value of its entry.
__device__ inline bool is_usual(Block &block, const Region &region, u32 traits, u64 key, u64 value) {
    // A value lies above a tag, which tells a set entry from an empty or an old one. To the sweep, a tag is no footprint.
    constexpr u32 SHIFT = PLANES + 1;
    const Plan &plan = block.plan;
    value &= ~0ull >> (64 - (8 << min(traits & WIDTH, 3)));
    if (!region.values || (traits & WIDTH) != region.granule || region.granule > 3 || value >> (64 - SHIFT)) return false;
    bool shared = traits & SHARED;
    u32 index = u32((key >> region.granule) - (region.start >> region.granule)) % VALUE_CELLS;
    u32 tag = shared ? 1 + fresh(block.phase) % below(SHIFT) : 1 << PLANES;
    u64 *entry = (shared ? shared_cells(block) + region.values : plan.cells + u64(region.values) * PAGE) + index;
    u64 own = value << SHIFT | tag, usual = fresh(*entry);
    if ((usual & below(SHIFT)) == tag) return usual == own;
    if (!shared) plan.pages[region.values + index / PAGE] = 1;
    u64 seen = atomicCAS(entry, usual, own);
    return seen == usual || seen == own;
}

__device__ inline bool is_excusable(Block &block, const Region &region, u32 traits, u64 key, u64 value) {
    if (!(traits & STORES)) return !(traits & SHARED);
    return block.plan.flags & Plan::VALUES && !(traits & DEFERRED) && is_usual(block, region, traits, key, value);
}

__device__ inline bool is_excused(u32 state, bool shared) {
    return !(state & UNEXCUSED) && (shared || !(state & WRITTEN && state & (READ | UPDATED)));
}
