// The hooks around loads, stores and atomics.
#pragma once

#include "cell.cuh"
#include "copies.cuh"
#include "excuses.cuh"
#include "record.cuh"

// What pitfalls_access answers. With FOLLOW, the flags of the record that is still to be made go with it.
enum Verdict : u32 { SUPPRESS, PERFORM, FOLLOW };

// An address this close to a region is taken to have strayed from it. One further off is wild.
constexpr u64 NEAR = 1 << 20;
// A loop over suppressed accesses may never end, so a block gets only so many.
constexpr u32 MOST_STRAYS = 1 << 16;

// Keeps an access from happening, so that it can neither fault nor damage the trace.
HOOK void pitfalls_stray(u32 site, u32 step, u64 address, u64 low, u64 high) {
    Block &block = this_block();
    if (fresh(block.strays) > MOST_STRAYS) step |= Slot::FATAL;
    if (leads(__activemask())) atomicAdd(&block.strays, 1);
    fresh(block.plan.report->suppressed) = 1;
    object(block, STRAY, site, step, 0, address, low, high);
    if (step & Slot::FATAL) leave(block);
}

// The region that starts at or nearest below `key`, or else the first.
__device__ inline const Region *search(const Plan &plan, u64 key) {
    const Region *found = plan.regions + plan.first_sorted;
    for (u32 count = plan.sorted; count > 1; count -= count / 2)
        if (__ldg(&found[count / 2].start) <= key) found += count / 2;
    return found;
}

__device__ inline Region fetch(const Region *from) {
    const ulonglong2 *words = reinterpret_cast<const ulonglong2 *>(from);
    ulonglong2 bounds = __ldg(words), shadow = __ldg(words + 1);
    uint4 rest = __ldg(reinterpret_cast<const uint4 *>(words + 2));
    return {bounds.x, bounds.y, shadow.x, shadow.y, rest.x, rest.y, rest.z, rest.w};
}

// Where an address's cell is: from 0, or for shared memory, from the block's first cell.
__device__ inline u64 cell_offset(const Region &region, u64 key) {
    return region.cells + (key >> region.granule) * sizeof(u64);
}

__device__ inline u16 *marks_of(const Region &region, u64 key) {
    return reinterpret_cast<u16 *>(region.marks) + (key >> region.unit);
}

// Enters a load in the cells of a read-only region.
__device__ inline void note_read(const Plan &plan, const Region &region, u32 traits, u64 key) {
    u8 *cell = reinterpret_cast<u8 *>(region.cells) + (key >> region.granule);
#pragma unroll 1
    for (u32 count = 1 << (traits & WIDTH) >> region.granule; count > 0; count--, cell++) {
        if (*cell) continue;
        *cell = READ | CONSUMED | (traits & SIGNALS ? SIGNALLED : 0);
        plan.pages[plan.wide_pages + (cell - page_of_cells(plan, plan.wide_pages)) / PAGE] = 1;
    }
}

// Enters an access in the cells that it covers, and returns the worst doubt. `value` is what a store stores.
__device__ inline Doubt screen(Block &block, const Region &region, u32 traits, u64 key, u64 value) {
    const Plan &plan = block.plan;
    if (region.flags & Region::READ_ONLY) return note_read(plan, region, traits, key), NO_DOUBT;
    bool shared = traits & SHARED;
    Doubt doubt = NO_DOUBT;
    if (!is_excusable(block, region, traits, key, value)) traits &= ~EXCUSABLE;
    u64 *cell = reinterpret_cast<u64 *>(cell_offset(region, key) + (shared ? reinterpret_cast<u64>(shared_cells(block)) : 0));
    u32 thread = this_thread();
    Visit visit{plan, traits, fresh(block.stamp), thread << THREAD | u32(epoch_of(block, thread)) << EPOCH};
#pragma unroll 1
    for (u32 count = 1 << (traits & WIDTH) >> region.granule; count > 0; count--, cell++) {
        u32 was, state;
        do was = enter(cell, visit, state);
        while (is_copying(state) && pitfalls_end_copy(cell - shared_cells(block)));
        if (traits & DEFERRED) start_copy(block, cell);
        if (is_copying(state) || (shared && plan.flags & Plan::UNWRITTEN && !(state & WRITTEN))) doubt = SERIOUS;
        if (plan.flags & Plan::RACES && clashes(state) && !(region.flags & Region::TRUSTED))
            doubt = is_excused(state, shared) && doubt != SERIOUS ? HARMLESS : SERIOUS;
        if (was == 0 && !shared) plan.pages[(cell - plan.cells) / PAGE] = 1;
    }
    return doubt;
}

__device__ inline bool holds(const Region &region, u64 key, u32 traits) {
    u64 offset = key - region.start, size = 1 << (traits & WIDTH);
    return offset < region.size && (offset + size <= region.size || traits & WIDENED) && (key & (size - 1)) == 0;
}

// Whether a quiet load is in its array and reads what has been written. No race is possible, so it
// then need not be entered in its cells, which in a tiled kernel spares most of the work.
__device__ inline bool is_settled(Block &block, u32 traits, u64 key) {
    Region region = fetch(block.plan.regions + (traits >> OBJECT_SHIFT));
    u32 size = 1 << (traits & WIDTH), all = region.flags & Region::SCREENED && holds(region, key, traits) ? WRITTEN : 0;
    const u64 *cell = shared_cells(block) + cell_offset(region, key) / sizeof(u64);
#pragma unroll 1
    for (u32 count = size >> region.granule; all && count > 0; count--) all &= *cell++;
    return all;
}

// Tells the host if this block is the first to store infinity or NaN.
__device__ inline void watch_floats(Block &block, u32 traits, u64 low, u64 high) {
    u32 type = traits & DOUBLES, bits = type == HALVES ? 16 : type == FLOATS ? 32 : 64;
    // Each number is shifted to the top of a word, without its sign.
    u64 infinity = ~0ull << (type == HALVES ? 59 : type == FLOATS ? 56 : 53);
#pragma unroll 1
    for (u32 at = 0; at < min(8u << (traits & WIDTH), 128u); at += bits) {
        u64 magnitude = (at < 64 ? low : high) >> at % 64 << (65 - bits);
        if (magnitude < infinity) continue;
        volatile u64 &first = magnitude == infinity ? block.plan.report->infinity : block.plan.report->nan;
        if (!first) first = block.index + 1;
    }
}

// Comes before an access. `low` and `high` are what a store stores, or what an atomic adds.
HOOK u32 pitfalls_access(u32 site, u32 traits, u64 address, u64 low, u64 high) {
    Block &block = this_block();
    const Plan &plan = block.plan;
    bool only_screens = plan.flags & Plan::SCREEN && !fresh(block.sampling);
    if (traits & QUIET && only_screens && is_settled(block, traits, address + SHARED_REGION)) return PERFORM;
    if (traits & GENERIC) {
        const void *pointer = reinterpret_cast<const void *>(address);
        if (__isLocal(pointer)) return PERFORM;
        if (__isShared(pointer)) traits |= SHARED, address = u32(__cvta_generic_to_shared(pointer));
    }
    if (traits & DOUBLES && !(traits & SHARED)) watch_floats(block, traits, low, high);
    // The thread that this one waits for may be gone.
    if (traits & ORDERED && fresh(plan.report->left)) leave(block);

    Region region = fetch(plan.regions + (traits >> OBJECT_SHIFT));
    if (traits & RELATIVE) address += region.start;
    u64 key = traits & SHARED ? address + SHARED_REGION : min(address, SHARED_REGION - 1);
    u32 how = region.flags, step = ACCESS | (traits & SHARED ? Slot::IN_SHARED : 0) | (traits & STORES ? Slot::VALUES : 0);
    if (how & Region::SEARCH) region = fetch(search(plan, key));
    u64 offset = key - region.start;
    if (!holds(region, key, traits) || region.flags & Region::FREED) {
        bool unknown = how & Region::SEARCH && !(traits & SHARED) && offset >= region.size;
        if (!unknown || !(how & Region::FOREIGN)) {
            bool wild = unknown && offset + NEAR >= region.size + 2 * NEAR;
            pitfalls_stray(site, step | (wild ? Slot::FATAL : 0), address, low, high);
            return SUPPRESS;
        }
        region.flags = 0;
    }

    bool orders = traits & ORDERED && plan.flags & Plan::PUBLISHES;
    u32 marks = orders ? ORDERING : 0;
    if (plan.flags & Plan::SCREEN) {
        Doubt doubt = region.flags & Region::SCREENED ? screen(block, region, traits, key, low) : NO_DOUBT;
        if (doubt != NO_DOUBT) {
            pitfalls_doubt(site, doubt);
            marks |= class_of(site, doubt);
        }
        if (marks && region.flags & Region::MARKED) {
            mark(marks_of(region, key), marks);
            if (traits & SHARED) mark(block_marks(block), marks);
        }
    } else if (region.flags & Region::MARKED) {
        marks |= *marks_of(region, key) & (traits & SHARED ? *block_marks(block) : ALL_MARKS);
    }

    bool needed = traced(block, marks);
    if (!needed && !fresh(block.sampling)) return PERFORM;
    if (needed) step |= Slot::NEEDED;
    if ((traits & (LOADS | FOLLOWED)) == (LOADS | FOLLOWED)) return FOLLOW | step | Slot::VALUES;
    pitfalls_record(site, step, 0, address, low, high);
    return traits & FOLLOWED ? FOLLOW | step : PERFORM;
}

// Stands for pitfalls_access where the address is a `base` pointer, loaded or chosen at run time, plus integers.
// The access must stay in the region that the base points into, which pitfalls_access then need not search for.
HOOK u32 pitfalls_access_from(u32 site, u32 traits, u64 address, u64 low, u64 high, u64 base) {
    Block &block = this_block();
    const Plan &plan = block.plan;
    const void *pointer = reinterpret_cast<const void *>(base);
    bool converts = traits & GENERIC && __isShared(pointer), shared = converts || traits & SHARED;
    u64 distance = address - base;
    if (converts) base = u32(__cvta_generic_to_shared(pointer));
    u64 key = shared ? base + SHARED_REGION : min(base, SHARED_REGION - 1);
    const Region *found = search(plan, key);
    Region region = fetch(found);
    if (key - region.start >= region.size) {
        // Only the host knows the blocks of the heap, and a kernel that can reach them is traced in full.
        if (plan.flags & Plan::LIVE && !shared && !(traits & ORDERED) && distance >= HEAP_RED_ZONE && __isGlobal(pointer)) {
            region = fetch(search(plan, min(address, SHARED_REGION - 1)));
            if (address - region.start >= region.size) {
                offer(block, false, site, LEAP | Slot::VALUES, 0, address, base);
                return PERFORM;
            }
        }
    } else if (key + distance - region.start < region.size) {
        u32 index = found - plan.regions;
        if (index >> (32 - OBJECT_SHIFT) == 0) traits = (traits & below(OBJECT_SHIFT)) | index << OBJECT_SHIFT;
    } else {
        // With no red zone between them, the start of one region is also the end of another.
        bool is_end = found[-1].start + found[-1].size == key;
        if (!is_end && !(region.flags & Region::FREED)) {
            pitfalls_stray(site, LEAP | Slot::VALUES | (shared ? Slot::IN_SHARED : 0), base + distance, base, 0);
            return SUPPRESS;
        }
    }
    return pitfalls_access(site, traits, address, low, high);
}

// Comes after a load or an atomic for which pitfalls_access said FOLLOW.
HOOK void pitfalls_accessed(u32 site, u32 verdict, u64 address, u64 low, u64 high) {
    const void *pointer = reinterpret_cast<const void *>(address);
    if (verdict & Slot::IN_SHARED && __isShared(pointer)) address = u32(__cvta_generic_to_shared(pointer));
    pitfalls_record(site, (verdict & ~FOLLOW) | (verdict & Slot::VALUES ? ACCESS : RETURNED), 0, address, low, high);
}

// Comes in the place of an access that leaves its local array or is misaligned.
HOOK void pitfalls_local(u32 site, u32 traits, u64 offset, u64 low, u64 high) {
    pitfalls_stray(site, ACCESS | Slot::IN_LOCAL | (traits & STORES ? Slot::VALUES : 0), offset, low, high);
}
