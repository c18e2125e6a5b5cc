//! The simulator's answers to `cudaGetDeviceProperties` and `cudaDeviceGetAttribute`.

use std::ffi::c_int;
use std::mem::offset_of;

use cudarc::runtime::sys::cudaDeviceProp as Properties;

use crate::evidence::{Op, WARP};
use crate::sim::facts::{self, LIMITS};

/// The bytes in a `cudaDeviceProp` of CUDA 13.
pub const SIZE_13: usize = size_of::<Properties>();
/// The bytes in one of CUDA 12.
pub const SIZE_12: usize = 1032;

/// Each property that is not zero: its `cudaDeviceAttr`, its offset in CUDA 13's structure if it is
/// still there, its offset in CUDA 12's, and its value. A wider field's upper half stays zero.
const PROPERTIES: &[(u32, Option<usize>, usize, u32)] = &[
    (1, Some(offset_of!(Properties, maxThreadsPerBlock)), 320, LIMITS.threads),
    (2, Some(offset_of!(Properties, maxThreadsDim)), 324, LIMITS.block.0[0]),
    (3, Some(offset_of!(Properties, maxThreadsDim) + 4), 328, LIMITS.block.0[1]),
    (4, Some(offset_of!(Properties, maxThreadsDim) + 8), 332, LIMITS.block.0[2]),
    (5, Some(offset_of!(Properties, maxGridSize)), 336, LIMITS.grid.0[0]),
    (6, Some(offset_of!(Properties, maxGridSize) + 4), 340, LIMITS.grid.0[1]),
    (7, Some(offset_of!(Properties, maxGridSize) + 8), 344, LIMITS.grid.0[2]),
    (8, Some(offset_of!(Properties, sharedMemPerBlock)), 296, LIMITS.shared as u32),
    (9, Some(offset_of!(Properties, totalConstMem)), 352, 64 << 10),
    (10, Some(offset_of!(Properties, warpSize)), 308, WARP as u32),
    (11, Some(offset_of!(Properties, memPitch)), 312, i32::MAX as u32),
    (12, Some(offset_of!(Properties, regsPerBlock)), 304, 64 << 10),
    (13, None, 348, facts::CLOCK_RATE), // clockRate
    (14, Some(offset_of!(Properties, textureAlignment)), 368, Op::PITCH as u32),
    (15, None, 384, 1), // deviceOverlap
    (16, Some(offset_of!(Properties, multiProcessorCount)), 388, facts::MULTIPROCESSORS),
    (19, Some(offset_of!(Properties, canMapHostMemory)), 400, 1),
    (31, Some(offset_of!(Properties, concurrentKernels)), 576, 1),
    (36, None, 608, 2_619_000), // memoryClockRate
    (37, Some(offset_of!(Properties, memoryBusWidth)), 612, 5120),
    (38, Some(offset_of!(Properties, l2CacheSize)), 616, 50 << 20),
    (39, Some(offset_of!(Properties, maxThreadsPerMultiProcessor)), 624, facts::THREADS_PER_MULTIPROCESSOR),
    (40, Some(offset_of!(Properties, asyncEngineCount)), 600, 3),
    (41, Some(offset_of!(Properties, unifiedAddressing)), 604, 1),
    (51, Some(offset_of!(Properties, texturePitchAlignment)), 376, 32),
    (75, Some(offset_of!(Properties, major)), 360, LIMITS.architecture / 10),
    (76, Some(offset_of!(Properties, minor)), 364, LIMITS.architecture % 10),
    (78, Some(offset_of!(Properties, streamPrioritiesSupported)), 628, 1),
    (79, Some(offset_of!(Properties, globalL1CacheSupported)), 632, 1),
    (80, Some(offset_of!(Properties, localL1CacheSupported)), 636, 1),
    (81, Some(offset_of!(Properties, sharedMemPerMultiprocessor)), 640, facts::SHARED_PER_MULTIPROCESSOR as u32),
    (82, Some(offset_of!(Properties, regsPerMultiprocessor)), 648, 64 << 10),
    (83, Some(offset_of!(Properties, managedMemory)), 652, 1),
    (89, Some(offset_of!(Properties, concurrentManagedAccess)), 676, 1),
    (90, Some(offset_of!(Properties, computePreemptionSupported)), 680, 1),
    (91, Some(offset_of!(Properties, canUseHostPointerForRegisteredMem)), 684, 1),
    (95, Some(offset_of!(Properties, cooperativeLaunch)), 688, 1),
    (97, Some(offset_of!(Properties, sharedMemPerBlockOptin)), 696, facts::SHARED_OPT_IN as u32),
    (99, Some(offset_of!(Properties, hostRegisterSupported)), 728, 1),
    (106, Some(offset_of!(Properties, maxBlocksPerMultiProcessor)), 712, facts::BLOCKS_PER_MULTIPROCESSOR),
    (111, Some(offset_of!(Properties, reservedSharedMemPerBlock)), 720, facts::SHARED_RESERVED as u32),
    (115, Some(offset_of!(Properties, memoryPoolsSupported)), 744, 1),
];

pub fn attribute(wanted: u32) -> c_int {
    PROPERTIES.iter().find(|(attribute, ..)| *attribute == wanted).map_or(0, |&(.., value)| value as c_int)
}

pub fn for_cuda_13(name: &str) -> [u8; SIZE_13] {
    fill(name, PROPERTIES.iter().filter_map(|&(_, offset, _, value)| Some((offset?, value))))
}

pub fn for_cuda_12(name: &str) -> [u8; SIZE_12] {
    fill(name, PROPERTIES.iter().map(|&(_, _, offset, value)| (offset, value)))
}

/// The name and the amount of memory lie at the same places in both versions.
fn fill<const SIZE: usize>(name: &str, fields: impl Iterator<Item = (usize, u32)>) -> [u8; SIZE] {
    let mut structure = [0; SIZE];
    let mut set = |offset: usize, bytes: &[u8]| structure[offset..][..bytes.len()].copy_from_slice(bytes);
    set(offset_of!(Properties, name), name.as_bytes());
    set(offset_of!(Properties, totalGlobalMem), &facts::MEMORY.to_le_bytes());
    fields.for_each(|(offset, value)| set(offset, &value.to_le_bytes()));
    structure
}
