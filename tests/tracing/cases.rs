//! The kernels beside this file, and what each must show.

use pitfalls::findings::Mode::{self, *};

/// A kernel of `kernels.cu` or `heap.cu`.
#[derive(Clone, Copy)]
pub struct Case {
    pub kernel: &'static str,
    /// Bytes of dynamic shared memory.
    pub shared: u64,
    /// The modes of its findings, in order.
    pub modes: &'static [Mode],
}

const fn case(kernel: &'static str, modes: &'static [Mode]) -> Case {
    Case { kernel, shared: 0, modes }
}

pub const CASES: &[Case] = &[
    case("copy", &[]),
    case("every_third", &[]),
    case("vectors", &[]),
    case("bytes", &[]),
    case("every_third_byte", &[]),
    case("sum_racing", &[GlobalRace]),
    case("sum_atomic", &[]),
    case("sum_block_scope", &[GlobalRace]),
    case("atomic_beside_load", &[GlobalRace]),
    case("last_two_race", &[GlobalRace]),
    case("same_value", &[]),
    case("same_values", &[]),
    case("value_differs_late", &[GlobalRace]),
    case("same_value_read_late", &[GlobalRace]),
    case("same_value_updated_late", &[GlobalRace]),
    case("look_stored_late", &[GlobalRace]),
    case("look_trusted_late", &[GlobalRace]),
    case("look_before_atomic", &[]),
    case("same_vector", &[]),
    case("vector_differs_late", &[GlobalRace]),
    case("two_races", &[GlobalRace, GlobalRace]),
    case("race_strays_late", &[OutOfBounds, GlobalRace]),
    case("across_barrier", &[]),
    case("barrier_across_blocks", &[GlobalRace]),
    case("shared_ordered", &[]),
    case("shared_racing", &[SharedRace]),
    case("rounds_ordered", &[]),
    case("rounds_racing", &[SharedRace]),
    Case { kernel: "extern_arrays_overlap", shared: 256, modes: &[SharedRace] },
    case("shared_unwritten", &[UninitializedRead]),
    case("shared_past_end", &[OutOfBounds]),
    Case { kernel: "dynamic_shared", shared: 256, modes: &[] },
    case("dynamic_shared", &[MissingSharedMemory]),
    case("spilled_cells_racing", &[SharedRace]),
    case("spilled_cells_ordered", &[]),
    case("spilled_cells_unwritten", &[UninitializedRead]),
    case("syncwarp_whole", &[]),
    case("syncwarp_halves", &[]),
    case("syncwarp_across_halves", &[SharedRace]),
    case("syncwarp_across_warps", &[SharedRace]),
    case("tiles_ordered", &[]),
    case("tiles_crossed_late", &[SharedRace]),
    case("tiles_after_whole_warp", &[]),
    case("counted_barrier", &[]),
    case("barrier_skipped", &[DivergentBarrier]),
    case("barriers_parted", &[DivergentBarrier]),
    case("early_return", &[]),
    case("shuffle", &[]),
    case("shuffle_from_absent", &[BadWarpMask]),
    case("published", &[]),
    case("unpublished", &[GlobalRace]),
    case("published_with_shared_counter", &[]),
    case("unwritten_read", &[UninitializedRead]),
    case("past_end", &[OutOfBounds]),
    case("before_start", &[OutOfBounds]),
    case("misaligned", &[MisalignedAccess]),
    case("wild", &[OutOfBounds]),
    case("runs_away", &[OutOfBounds]),
    case("local_past_end", &[OutOfBounds]),
    case("variables", &[]),
    case("constant_past_end", &[OutOfBounds]),
    case("generic_pointers", &[]),
    case("race_through_pointer", &[GlobalRace]),
    case("recursion", &[]),
    case("prints", &[]),
    case("asserts", &[DeviceAssert]),
    case("traps", &[DeviceAssert]),
    case("heap", &[]),
    case("heap_racing", &[GlobalRace]),
];
