//! Loads, stores and atomics.

pub mod address;
mod leaps;
pub mod non_finite;
mod offsets;
pub mod queue;
mod record;
pub mod texture;
mod transfer;
pub mod unwritten;
pub mod view;

use std::hash::BuildHasher;

use multiversion::multiversion;
use rustc_hash::FxBuildHasher;

use self::address::{Addresses, Part, WarpInstruction};
use self::offsets::Offsets;
use self::record::record;
use super::warp::Outcome;
use crate::evidence::{CudaError, Step};
use crate::sim::code::{Access, Atomic, Window};
use crate::sim::memory::Global;
use crate::sim::registers::{ALL, Registers, Row};

/// Global memory, which is read-only in the parallel half of a round and writable in the serial half.
pub enum GlobalAccess<'a> {
    Read(&'a Global),
    Write(&'a mut Global),
}

impl GlobalAccess<'_> {
    fn get(&self) -> &Global {
        match self {
            Self::Read(global) => global,
            Self::Write(global) => global,
        }
    }
}

#[inline(always)]
pub fn load(current: &mut WarpInstruction, access: &Access, global: &Global) -> Result<Outcome, CudaError> {
    // Most of a tiled kernel's instructions are such loads, and they need no search for their memory.
    if access.is_quiet
        && current.lanes == ALL
        && let Some(pattern) = current.warp.registers.known_pattern(access.base)
    {
        let least = current.warp.registers.row(access.base)[0].wrapping_add(access.offset as u32);
        let offsets = Offsets::regular(ALL, least, pattern);
        if pattern.is_aligned(least, access.size) && is_beyond_doubt(current, access, &offsets) {
            transfer::load(&mut current.warp.registers, access, &current.block.shared, &offsets);
            return Ok(Outcome::Done);
        }
    }
    load_anywhere(current, access, global)
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn load_anywhere(current: &mut WarpInstruction, access: &Access, global: &Global) -> Result<Outcome, CudaError> {
    let may_be_early = current.block.queued.concern(current.warp.index);
    match address::locate_all(current, access, global) {
        Some(part)
            if may_be_early
                && part.slice.window == Window::Global
                && current.block.queued.may_meet(&part, access.size) =>
        {
            Ok(Outcome::Early)
        }
        Some(part) => Ok(outcome(access, load_part(current, access, global, &part)?)),
        None => load_in_parts(current, access, global),
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn load_in_parts(current: &mut WarpInstruction, access: &Access, global: &Global) -> Result<Outcome, CudaError> {
    let (mut addresses, mut left, mut found) = (Addresses::default(), current.lanes, 0);
    addresses.compute(&current.warp.registers, access);
    if current.block.queued.concern(current.warp.index) && addresses.any_is_global(access, left) {
        return Ok(Outcome::Early);
    }
    while left != 0 {
        let part = addresses.part(left, access, current, global);
        found ^= load_part(current, access, global, &part)?;
        left &= !part.offsets.lanes;
    }
    Ok(outcome(access, found))
}

/// Returns the [`digest`] of what it read.
#[inline(always)]
fn load_part(current: &mut WarpInstruction, access: &Access, global: &Global, part: &Part) -> Result<u64, CudaError> {
    if part.fault.is_none() {
        let (region, start) = part.slice.region;
        let bytes = match part.slice.window {
            Window::Shared => &current.block.shared,
            Window::Local => current.warp.stacks.bytes(),
            Window::Arguments => &current.grid.launch.arguments,
            Window::Global | Window::Generic => &global.regions[region].bytes()[start..],
        };
        transfer::load(&mut current.warp.registers, access, bytes, &part.offsets);
        if is_beyond_doubt(current, access, &part.offsets) {
            return Ok(0);
        }
    }
    record(current, access, part, current.grid.sampling);
    part.fault.map_or(Ok(()), Err)?;
    Ok(digest(current, access, part, false))
}

/// Whether no check could object to an access, which then needs no record: it
/// [cannot race](crate::ptx::Analysis::quiet), stays inside its shared array, and reads what the block has written.
#[inline(always)]
fn is_beyond_doubt(current: &WarpInstruction, access: &Access, offsets: &Offsets) -> bool {
    let array = access.shared_array.filter(|_| access.is_quiet && !current.grid.sampling);
    let Some(array) = array.and_then(|index| current.grid.screened_arrays.get(index)) else { return false };
    offsets.lie_within(array, access.size) && current.block.unwritten.avoids(offsets, access.size)
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
pub fn store(current: &mut WarpInstruction, access: &Access, global: GlobalAccess) -> Result<Outcome, CudaError> {
    modify(current, access, None, global)
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
pub fn atomic(current: &mut WarpInstruction, atomic: &Atomic, global: GlobalAccess) -> Result<Outcome, CudaError> {
    modify(current, &atomic.access, Some(atomic), global)
}

#[inline(always)]
fn modify(
    current: &mut WarpInstruction,
    access: &Access,
    atomic: Option<&Atomic>,
    mut global: GlobalAccess,
) -> Result<Outcome, CudaError> {
    let must_wait = must_wait(current, atomic, &global);
    if must_wait && access.window == Window::Global {
        return Ok(Outcome::Deferred);
    }
    match address::locate_all(current, access, global.get()) {
        Some(part) if must_wait && part.slice.window == Window::Global => Ok(Outcome::Deferred),
        Some(part) => Ok(outcome(access, modify_part(current, access, atomic, &mut global, &part)?)),
        None => modify_in_parts(current, access, atomic, global),
    }
}

/// Whether a change to global memory can be neither made now nor [queued](queue).
#[inline(always)]
fn must_wait(current: &WarpInstruction, atomic: Option<&Atomic>, global: &GlobalAccess) -> bool {
    // A load that is put off would look like a loop to the search for a hang.
    let may_queue = atomic.is_none() && current.grid.queues_stores && current.block.observation.is_none();
    matches!(global, GlobalAccess::Read(_)) && !may_queue
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn modify_in_parts(
    current: &mut WarpInstruction,
    access: &Access,
    atomic: Option<&Atomic>,
    global: GlobalAccess,
) -> Result<Outcome, CudaError> {
    let (mut global, mut addresses, mut left, mut found) = (global, Addresses::default(), current.lanes, 0);
    addresses.compute(&current.warp.registers, access);
    if must_wait(current, atomic, &global) && addresses.any_is_global(access, left) {
        return Ok(Outcome::Deferred);
    }
    while left != 0 {
        let part = addresses.part(left, access, current, global.get());
        found ^= modify_part(current, access, atomic, &mut global, &part)?;
        left &= !part.offsets.lanes;
    }
    Ok(outcome(access, found))
}

/// Returns the [`digest`] of what an atomic read.
#[inline(always)]
fn modify_part(
    current: &mut WarpInstruction,
    access: &Access,
    atomic: Option<&Atomic>,
    global: &mut GlobalAccess,
    part: &Part,
) -> Result<u64, CudaError> {
    let is_left_out = atomic.is_some() && part.fault.is_none() && is_beyond_doubt(current, access, &part.offsets);
    let recorded = if is_left_out { None } else { record(current, access, part, atomic.is_none()) };
    part.fault.map_or(Ok(()), Err)?;
    let bytes = match (part.slice.window, global) {
        (Window::Shared, _) => {
            current.block.unwritten.store(access, &part.offsets, &current.grid.screened_arrays);
            &mut current.block.shared
        }
        (Window::Local, _) if atomic.is_none() => current.warp.stacks.bytes_mut(),
        (Window::Global, GlobalAccess::Write(global)) => {
            writable(global, part.slice.region, &part.offsets, access.size)
        }
        (Window::Global, GlobalAccess::Read(_)) => {
            queue::push(current, access, part);
            return Ok(0);
        }
        _ => return Err(CudaError::INVALID_ADDRESS_SPACE),
    };
    let Some(atomic) = atomic else {
        transfer::store(&current.warp.registers, access, bytes, &part.offsets);
        return Ok(0);
    };
    let has_changed = transfer::update(&mut current.warp.registers, atomic, bytes, &part.offsets);
    if let Some((space, addresses)) = recorded.filter(|_| current.grid.publishes) {
        let step = Step::Returned { space, addresses };
        current.block.record(current.site, current.warp.index, part.offsets.lanes, step);
    }
    Ok(digest(current, access, part, has_changed))
}

/// A slice of global memory, once what lanes of `size` bytes are about to change there has been saved.
#[inline(always)]
fn writable<'a>(global: &'a mut Global, (region, start): (usize, usize), offsets: &Offsets, size: u32) -> &'a mut [u8] {
    let region = &mut global.regions[region];
    if global.undo.is_on {
        for (_, run) in offsets.runs(size) {
            global.undo.save_all(region.base, region.bytes(), start + run.start..start + run.end);
        }
    }
    &mut region.bytes_mut()[start..]
}

#[inline(always)]
fn outcome(access: &Access, found: u64) -> Outcome {
    if access.polls { Outcome::Polled(found) } else { Outcome::Done }
}

/// For an access that polls, a hash of where it looked and what it found.
#[inline(always)]
fn digest(current: &WarpInstruction, access: &Access, part: &Part, has_changed_memory: bool) -> u64 {
    if !access.polls {
        return 0;
    }
    // An atomic that changes memory is never in vain, however often it reads the same.
    let salt = if has_changed_memory { u64::from(current.warp.polls) + 1 } else { 0 };
    FxBuildHasher.hash_one((salt, part.lower.lanes, hash_lanes(&current.warp.registers, access, part.lower)))
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"), dispatcher = "direct")]
#[inline(never)]
fn hash_lanes(registers: &Registers, access: &Access, addresses: Offsets) -> u32 {
    let mix = |hash: u32, word: u32| (hash.rotate_left(15) ^ word).wrapping_mul(0x9e37_79b9);
    let mut hashes = addresses.row();
    for row in access.data.iter().flat_map(|&reg| registers.halves(reg, reg.wide)) {
        hashes = Row::from_fn(|lane| mix(hashes[lane], row[lane]));
    }
    hashes.blend(&Row::splat(0), !addresses.lanes);
    hashes.iter().fold(0, |sum, &hash| sum.wrapping_add(hash))
}
