// Doubts, and the records that go to the host.
#pragma once

#include "block.cuh"

__device__ inline u32 class_of(u32 site, Doubt doubt) {
    if (doubt == STRAY) return (ALL_MARKS + 1) << site % STRAY_CLASSES;
    return 1u << (doubt == HARMLESS ? SERIOUS_CLASSES + site % HARMLESS_CLASSES : site % SERIOUS_CLASSES);
}

__device__ inline void mark(u16 *marks, u32 bits) {
    if ((fresh(*marks) & bits) == bits) return;
    u64 address = reinterpret_cast<u64>(marks);
    atomicOr(reinterpret_cast<u32 *>(address & ~3ull), bits << address % 4 * 8);
}

__device__ inline u16 *block_marks(Block &block) { return block.plan.blocks + block.index % MARKED_BLOCKS; }

// Whether these marks call for a trace. Marks only ever die, so what is traced of an address is
// always the start of its history.
__device__ inline bool traced(Block &block, u32 marks) {
    return block.plan.flags & Plan::TRACE && marks && marks & ~fresh(block.plan.report->reader.dead);
}

HOOK void pitfalls_doubt(u32 site, Doubt doubt) {
    Block &block = this_block();
    if (!(block.plan.flags & Plan::SCREEN)) return;
    u32 counter = DOUBT_KINDS * site + doubt, lanes = lanes_with(counter);
    if (leads(lanes)) atomicAdd(block.plan.doubted + counter, u64(__popc(lanes)));
}

constexpr u64 NO_TICKET = ~0ull;

// Takes the next place in the trace, and waits until the host has emptied its slot.
__device__ inline u64 take_ticket(Block &block, u32 step) {
    const Plan &plan = block.plan;
    Report &report = *plan.report;
    if (!fresh(block.sampling) || atomicAdd(&report.sampled, 1ull) >= plan.samples) {
        fresh(block.sampling) = 0;
        if (!(step & Slot::NEEDED)) return NO_TICKET;
    }
    fresh(block.recorded) = 1;
    u64 ticket = atomicAdd(&report.recorded, 1ull);
    while (ticket >= fresh(report.reader.consumed) + plan.capacity) {
        u64 consumed = fresh(plan.reader->consumed);
        u32 dead = fresh(plan.reader->dead);
        atomicMax(&report.reader.consumed, consumed);
        atomicOr(&report.reader.dead, dead);
        if (dead == ~0u) return NO_TICKET;
        if (ticket >= consumed + plan.capacity) __nanosleep(100000);
    }
    return ticket;
}

// Makes one record of the lanes that are here with the same site, step and `extra`.
HOOK void pitfalls_record(u32 site, u32 step, u32 extra, u64 first, u64 second, u64 third) {
    Block &block = this_block();
    const Plan &plan = block.plan;
    u32 lanes = __match_any_sync(__activemask(), u64(extra) << 32 | site << 13 | step), lane = this_lane();
    // The ticket must come after whatever the lanes have just learnt from other threads.
    if (plan.flags & Plan::PUBLISHES) __threadfence();
    u64 ticket = __shfl_sync(lanes, leads(lanes) ? take_ticket(block, step) : 0, __ffs(lanes) - 1);
    if (ticket == NO_TICKET) return;
    Slot &slot = plan.slots[u32(ticket) & (plan.capacity - 1)];
    slot.rows[0][lane] = first;
    if (step & Slot::VALUES) slot.rows[1][lane] = second, slot.rows[2][lane] = third;
    if (leads(lanes)) {
        slot.site = site, slot.block = block.index, slot.mask = lanes, slot.phase = fresh(block.phase);
        slot.step = step, slot.warp = this_thread() / 32, slot.extra = extra;
    }
    if (!plan.reader) return;
    __threadfence_system();
    __syncwarp(lanes);
    if (leads(lanes)) {
        fresh(slot.ready) = 1;
        // The next instruction may be the one that faults.
        if (plan.flags & Plan::LIVE) __threadfence_system();
    }
    __syncwarp(lanes);
}

// Records a step if it is needed, or while everything is being sampled.
__device__ inline void offer(Block &block, bool needed, u32 site, u32 step, u32 extra = 0, u64 first = 0,
                             u64 second = 0, u64 third = 0) {
    if (needed || fresh(block.sampling))
        pitfalls_record(site, step | (needed ? Slot::NEEDED : 0), extra, first, second, third);
}

// Doubts a step that is wrong in itself, whatever other threads do, and records it.
__device__ inline void object(Block &block, Doubt doubt, u32 site, u32 step, u32 extra = 0, u64 first = 0,
                              u64 second = 0, u64 third = 0) {
    pitfalls_doubt(site, doubt);
    offer(block, traced(block, class_of(site, doubt)), site, step, extra, first, second, third);
}
