//! The edits that may cure a finding. Each file holds one family, and offers an edit only where the source shows its mistake.

mod arguments;
mod arithmetic;
mod atomics;
mod barriers;
mod brackets;
mod case;
mod copies;
mod decisions;
mod frees;
mod grid;
mod guards;
mod indices;
mod lengths;
mod members;
mod padding;
mod shared;
mod sizes;
mod symbols;
#[cfg(test)]
mod tests;
mod uploads;
mod waits;
mod zeroing;

pub use case::Candidate;

use super::syntax::Code;
use crate::findings::{Account, Cause, Finding, Mode, Severity};
use case::Case;

type Maker = fn(&Case) -> Option<Candidate>;

/// Slips of syntax, which can lead to a finding of any mode.
const FOR_ANY: &[Maker] = &[brackets::round_macro, brackets::for_dim3];

/// The edits for `finding`, best first. A harmless race gets none.
pub fn candidates(code: &Code, finding: &Finding, account: &Account) -> Vec<Candidate> {
    if finding.severity == Severity::Note && matches!(finding.mode, Mode::GlobalRace | Mode::SharedRace) {
        return Vec::new();
    }
    let case = Case::new(code, finding, account);
    // Larger launches would do some parts of the work twice.
    let is_in_parts = finding.cause == Some(Cause::PartNotLaunched);
    // A grid or an index that followed two exchanged counts would hide the finding, and give a transposed result.
    let is_misplaced = matches!(finding.mode, Mode::UnwrittenOutput | Mode::UnreadInput | Mode::OutOfBounds);
    let crossed: Option<&Maker> = is_misplaced.then_some(&(arguments::crossed_counts as Maker));
    let makers = FOR_ANY.iter().chain(crossed).chain(finding.cause.iter().flat_map(for_cause));
    let makers = makers.chain(if is_in_parts { &[] } else { for_mode(finding.mode) });
    let mut found: Vec<Candidate> = Vec::new();
    for candidate in makers.filter_map(|maker| maker(&case)) {
        // A note may be about something that the author meant.
        let is_too_bold = candidate.is_guess && finding.severity == Severity::Note;
        if !is_too_bold && !candidate.edits.is_empty() && found.iter().all(|known| known.edits != candidate.edits) {
            found.push(candidate);
        }
    }
    found.sort_by_key(|candidate| candidate.is_guess);
    found
}

/// What goes first, where the check could name the cause.
fn for_cause(cause: &Cause) -> &'static [Maker] {
    match cause {
        Cause::GridTooSmall { rounded_down: true, .. } => &[grid::round_up],
        Cause::PartNotLaunched => &[grid::round_parts_up, grid::round_up],
        Cause::GridAxesExchanged => &[grid::exchange_axes],
        Cause::GridAndBlockExchanged => &[grid::exchange_grid_and_block],
        Cause::BlockIndexNotScaled { .. } => &[indices::global_index],
        Cause::MissingGuard { .. } => &[padding::at_edges_of_tiles, guards::add, guards::add_for_expression],
        Cause::UnusedBlockAxis { .. } => &[grid::without_unused_axis],
        Cause::LoopStepTooShort { .. } => &[indices::grid_stride],
        Cause::SamePartInEachStream => &[arguments::own_part],
        Cause::PitchInElements { .. } => &[arguments::pitch_in_elements],
        Cause::IndexShifted { .. } => &[indices::count_from_zero],
        Cause::WidthAsPitch { .. } => &[arguments::pitch],
        Cause::OffByOne { .. } => &[guards::exclude_limit, indices::from_last, guards::leave_room_for_neighbour],
        Cause::WrongRowStride { .. } => &[indices::row_stride],
        Cause::IndexWrapped => &[indices::widen],
        Cause::ArgumentsExchanged { .. } => &[arguments::exchange],
        Cause::SizeInElements { .. } | Cause::SizeOfPointer { .. } => &[sizes::in_bytes],
        Cause::MissingBarrierAtLoopEnd { .. } => &[barriers::at_loop_end],
        _ => &[],
    }
}

fn for_mode(mode: Mode) -> &'static [Maker] {
    match mode {
        Mode::UnwrittenOutput | Mode::UnreadInput => &[
            indices::block_side,
            guards::rows_not_columns,
            indices::global_index,
            indices::global_index_in_brackets,
            indices::own_axis,
            indices::row_stride,
            indices::place_in_block_or_grid,
            grid::round_up,
            grid::exchange_axes,
            grid::cover,
            arguments::exchange,
            copies::download_later,
            copies::direction,
            sizes::in_bytes,
            lengths::count,
        ],
        Mode::LaunchFailed => {
            &[grid::round_up_from_zero, grid::exchange_grid_and_block, grid::smaller_block, shared::more_shared_memory]
        }
        Mode::OutOfBounds => &[
            arguments::allocated_by_reference,
            members::not_hidden,
            arguments::address,
            sizes::in_bytes,
            guards::rows_not_columns,
            indices::signed,
            indices::byte_without_sign,
            indices::own_axis,
            guards::all_axes,
            indices::widen,
            indices::global_index,
            indices::row_stride,
            guards::exclude_limit,
            grid::one_block,
            grid::exchange_grid_and_block,
            indices::place_in_block_or_grid,
            shared::block_of_shared_array,
            padding::at_edges_of_tiles,
            padding::for_both_loads,
            guards::add,
            guards::other_end,
            guards::add_for_each_element,
            lengths::count_of_vectors,
            lengths::larger_allocation,
            lengths::like_host,
            lengths::with_terminator,
            shared::room_for_halo,
            lengths::count,
            shared::shared_array_of_block,
            grid::exchange_axes,
        ],
        Mode::GlobalRace => &[
            atomics::with_global_index,
            indices::block_side,
            indices::global_index,
            indices::global_index_in_brackets,
            indices::row_stride,
            indices::own_axis,
            indices::grid_stride,
            indices::place_in_block_or_grid,
            guards::all_axes,
            arguments::swap_roles,
            barriers::whole_grid,
            atomics::widen_scope,
            atomics::fence,
            zeroing::move_to_host,
            decisions::take_slot,
            decisions::claim,
            decisions::retry,
            atomics::update,
            atomics::result_of_each_block,
            atomics::share_of_each_thread,
            decisions::test_and_count,
            barriers::in_global_memory,
        ],
        Mode::SharedRace => &[
            shared::one_after_another,
            shared::private,
            barriers::whole_block,
            barriers::warp_steps,
            decisions::take_slot,
            barriers::between,
            barriers::between_calls,
            barriers::at_loop_end,
            barriers::between_and_at_loop_end,
            barriers::split_update,
            barriers::after_atomics,
            atomics::update,
            decisions::claim,
        ],
        Mode::DivergentBarrier => &[barriers::out_of_branch, barriers::before_return, padding::instead_of_return],
        Mode::BadWarpMask => &[padding::instead_of_return],
        Mode::MissingSharedMemory => &[shared::shared_bytes, shared::twice_the_shared_bytes],
        Mode::InvalidSymbol => &[symbols::matching_copy, symbols::itself],
        Mode::BadCopy => &[
            arguments::allocated_by_reference,
            members::not_hidden,
            arguments::address,
            symbols::matching_copy,
            symbols::address,
            copies::direction,
            sizes::in_bytes,
            sizes::host_pitch,
            lengths::last_part,
            lengths::host_type,
            lengths::of_host_array,
            lengths::larger_host_array,
            lengths::larger_allocation,
            sizes::of_allocation,
        ],
        Mode::ResultNotCopied => &[
            copies::direction,
            sizes::in_bytes,
            copies::source_after_swap,
            copies::right_source,
            copies::download,
            symbols::managed,
            copies::by_method,
            arguments::exchange,
            sizes::of_allocation,
        ],
        Mode::UninitializedRead => &[
            sizes::in_bytes,
            copies::direction,
            zeroing::local,
            zeroing::extreme,
            zeroing::shared,
            shared::fill_whole_table,
            arguments::exchange,
            uploads::right_target,
            uploads::missing,
            uploads::member,
            symbols::managed,
            zeroing::buffer,
            zeroing::product,
            uploads::symbol,
            copies::by_method,
            sizes::of_allocation,
            grid::round_up,
            padding::instead_of_return,
            padding::instead_of_skipping,
            padding::for_absent_warps,
            barriers::between,
        ],
        Mode::MissingSync => &[waits::instead_of_query, waits::before_use],
        Mode::StreamRace => &[waits::before_use],
        Mode::UncheckedError => &[waits::for_event, arguments::address, symbols::matching_copy, symbols::address],
        Mode::HostPointerOnDevice => &[
            arguments::device_pointer,
            arguments::captured_members,
            symbols::address,
            members::point_to_copy,
            copies::stage,
            members::managed,
        ],
        Mode::DevicePointerOnHost => {
            &[arguments::thrust_policy, zeroing::instead_of_store, copies::use_host_copy, copies::managed]
        }
        Mode::UseAfterFree => &[frees::by_reference, frees::later],
        Mode::InvalidFree => &[frees::by_reference, frees::matching_call, frees::other_pointer, frees::once],
        Mode::MisalignedAccess => &[arithmetic::load_by_element],
        Mode::ZeroResult => {
            &[arithmetic::real_division, uploads::later, arguments::listed_types, lengths::count, symbols::managed]
        }
        Mode::NotANumber => &[arithmetic::real_division, arithmetic::within_domain, arithmetic::empty_quotient],
        Mode::StackOverflow => &[sizes::larger_stack],
        _ => &[],
    }
}
