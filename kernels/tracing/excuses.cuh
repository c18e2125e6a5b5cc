// Proves a race harmless: all its accesses store one value, or are atomics and reads that an atomic checks again.
//
// The host still has to see such a race, to make a note of it. But it need not see it in every element.
//
// A cell has no room for a value. So a buffer has a table of them, in which granules that lie far apart share an entry.
// The first store to reach an entry sets it for the whole launch, and only stores of that value are excusable.
#pragma once

#include "cell.cuh"

// Whether a store to a single granule brings the value of its entry.
__device__ inline bool is_usual(const Plan &plan, const Region &region, u32 traits, u64 key, u64 value) {
    // An entry lies above the footprint of its cell, and above a bit that says that it is set.
    constexpr u32 SHIFT = PLANES + 1;
    value &= ~0ull >> (64 - (8 << min(traits & WIDTH, 3)));
    if (!region.values || (traits & WIDTH) != region.granule || region.granule > 3 || value >> (64 - SHIFT)) return false;
    u32 index = u32((key >> region.granule) - (region.start >> region.granule)) % VALUE_CELLS;
    u64 *entry = plan.cells + u64(region.values) * PAGE + index, own = value << SHIFT | 1 << PLANES;
    u64 usual = *static_cast<volatile u64 *>(entry);
    if (usual == 0) {
        plan.pages[region.values + index / PAGE] = 1;
        usual = atomicCAS(entry, 0, own);
    }
    return usual == 0 || usual == own;
}

__device__ inline bool is_excused(u32 state) {
    return !(state & UNEXCUSED) && !(state & WRITTEN && state & (READ | UPDATED));
}
