// The screen's view of asynchronous copies.
//
// A cell that a copy is filling holds the copy's thread and the number of its group, and any access to it
// is doubted. Once that thread has waited for the group, the next access first turns the cell into a
// plain store, made at the time of the wait. So a copy, a wait, a barrier and a read raise no doubt.
#pragma once

#include "block.cuh"
#include "cell.cuh"

// What a thread has done with its groups of copies, which are numbered from 0. The numbers wrap, and
// two that look alike only add doubts. In a kernel with copies, these are the first of the shared cells.
union Groups {
    struct {
        u16 open;     // the one that a copy joins
        u16 ended;    // the first that has not been waited for
        u16 earlier;  // the first that had not been when the phase of the latest wait began
        u8 phase, epoch;  // those of the latest wait
    };
    u64 word;
};

__device__ inline Groups groups_of(Block &block, u32 thread) {
    Groups groups;
    groups.word = fresh(shared_cells(block)[thread]);
    return groups;
}

__device__ inline void start_copy(Block &block, u64 *cell) {
    u32 thread = this_thread();
    atomicExch(cell, u64(groups_of(block, thread).open) << 32 | thread << THREAD | COPYING);
}

// Ends the copy that is filling a cell, if it has been waited for. Says whether it is over.
HOOK u32 pitfalls_end_copy(u32 index) {
    Block &block = this_block();
    u64 *cell = shared_cells(block) + index, seen = fresh(*cell);
    if (!is_copying(seen)) return true;
    u32 thread = (u32(seen) & below(EPOCH)) >> THREAD, group = seen >> 32;
    Groups groups = groups_of(block, thread);
    if (u16(group - groups.ended) <= u16(groups.open - groups.ended)) return false;
    bool in_this_phase = groups.phase == u8(fresh(block.phase)) && u16(group - groups.earlier) < u16(groups.ended - groups.earlier);
    Visit store{block.plan, STORES, fresh(block.stamp) ^ !in_this_phase, thread << THREAD | u32(groups.epoch) << EPOCH};
    atomicCAS(cell, seen, after(0, store));
    return true;
}

// Comes before a commit or a wait. A negative `all_but` is no wait.
HOOK void pitfalls_await(u32 commits, int all_but) {
    Block &block = this_block();
    if (!block.plan.shared_cells) return;
    u32 thread = this_thread();
    Groups groups = groups_of(block, thread);
    groups.open += commits;
    if (all_but >= 0 && u16(groups.open - groups.ended) > all_but) {
        u8 phase = fresh(block.phase);
        if (groups.phase != phase) groups.earlier = groups.ended;
        groups.ended = groups.open - all_but;
        groups.phase = phase, groups.epoch = epoch_of(block, thread);
    }
    fresh(shared_cells(block)[thread]) = groups.word;
}
