//! The GPUs that the simulator can stand for, and how many threads and blocks each one holds.

use std::fmt;
use std::str::FromStr;

use crate::evidence::{Dim3, Image, Limits, WARP};

/// The 32-bit registers in a multiprocessor, which is also the most that a block can have.
pub const REGISTERS: u32 = 64 << 10;
/// A multiprocessor's registers are split among this many schedulers, and a warp's cannot span two.
const SCHEDULERS: u32 = 4;
/// A thread's registers are allocated this many at a time.
const REGISTER_GRAIN: u32 = 8;

/// A real GPU's limits. All else is the same for every one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Model {
    /// The compute capability: 90 for sm_90.
    pub architecture: u32,
    /// Such as `H100`.
    pub name: &'static str,
    /// Streaming multiprocessors.
    pub multiprocessors: u32,
    /// The threads that one multiprocessor holds.
    pub resident_threads: u32,
    /// The blocks that one multiprocessor holds.
    pub resident_blocks: u32,
    /// The bytes of shared memory that a kernel can opt in to.
    pub most_shared: u64,
}

const fn model(
    architecture: u32,
    name: &'static str,
    multiprocessors: u32,
    threads: u32,
    blocks: u32,
    kib: u64,
) -> Model {
    Model {
        architecture,
        name,
        multiprocessors,
        resident_threads: threads,
        resident_blocks: blocks,
        most_shared: kib << 10,
    }
}

impl Model {
    /// The default, and the GPU that the simulator's answers are tested against.
    pub const H100: Self = model(90, "H100", 132, 2048, 32, 227);

    /// One for each architecture, oldest first.
    pub const ALL: [Self; 11] = [
        model(75, "T4", 40, 1024, 16, 64),
        model(80, "A100", 108, 2048, 32, 163),
        model(86, "RTX 3090", 82, 1536, 16, 99),
        model(87, "Jetson AGX Orin", 16, 1536, 16, 163),
        model(89, "RTX 4090", 128, 1536, 24, 99),
        Self::H100,
        model(100, "B200", 148, 2048, 32, 227),
        model(103, "B300", 148, 2048, 32, 227),
        model(110, "Jetson AGX Thor", 20, 1536, 24, 227),
        model(120, "RTX 5090", 170, 1536, 24, 99),
        model(121, "GB10", 48, 1536, 24, 99),
    ];

    /// An H100, unless only another GPU can run every file of a build. Each file is given as its images.
    pub fn for_build(files: &[Vec<Image>]) -> Self {
        let runs_all =
            |model: &Self| files.iter().all(|images| images.iter().any(|image| image.runs_on(&model.limits())));
        [Self::H100].into_iter().chain(Self::ALL).find(runs_all).unwrap_or(Self::H100)
    }

    /// What a launch may ask for. No PTX is too new, as with a driver that is kept up to date.
    pub const fn limits(&self) -> Limits {
        Limits {
            architecture: self.architecture,
            ptx_version: u32::MAX,
            threads: 1024,
            block: Dim3([1024, 1024, 64]),
            grid: Dim3([i32::MAX as u32, 65535, 65535]),
            shared: 48 << 10,
        }
    }

    /// The bytes of each block's shared memory that CUDA keeps for itself.
    pub fn reserved_shared(&self) -> u64 {
        if self.architecture < 80 { 0 } else { super::facts::SHARED_RESERVED }
    }

    /// The bytes of shared memory in one multiprocessor.
    pub fn shared_per_multiprocessor(&self) -> u64 {
        self.most_shared + self.reserved_shared()
    }

    /// How many threads, with this many `registers` each, one multiprocessor holds.
    pub fn threads_with(&self, registers: u32) -> u32 {
        let per_warp = registers.clamp(1, 256).next_multiple_of(REGISTER_GRAIN) * WARP as u32;
        (REGISTERS / SCHEDULERS / per_warp * SCHEDULERS * WARP as u32).min(self.resident_threads)
    }

    /// How many blocks of `threads` threads and `shared` bytes one multiprocessor holds at once.
    pub fn occupancy(&self, threads: u32, shared: u64, registers: u32) -> u32 {
        let by_threads = self.threads_with(registers) / WARP as u32 / threads.div_ceil(WARP as u32).max(1);
        let by_shared = self.shared_per_multiprocessor() / shared.saturating_add(self.reserved_shared()).max(1);
        self.resident_blocks.min(by_threads).min(by_shared as u32)
    }

    /// How many such blocks the whole device holds at once.
    pub fn capacity(&self, threads: u32, shared: u64, registers: u32) -> u32 {
        self.multiprocessors * self.occupancy(threads, shared, registers)
    }
}

impl Default for Model {
    fn default() -> Self {
        Self::H100
    }
}

/// As nvcc names its architecture: `sm_90`.
impl fmt::Display for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.architecture)
    }
}

/// As it is displayed.
impl serde::Serialize for Model {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Model {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl FromStr for Model {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|model| model.to_string() == text).ok_or_else(|| {
            let known = Self::ALL.map(|model| format!("{model} ({})", model.name));
            format!("the models are {}", known.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_limit_threads_in_whole_warps_per_scheduler() {
        assert_eq!(
            [0, 32, 64, 65, 105, 255].map(|each| Model::H100.threads_with(each)),
            [2048, 2048, 1024, 896, 512, 256]
        );
    }

    #[test]
    fn a_build_gets_an_h100_if_that_can_run_it() {
        let chosen = |architecture, ptx_version| {
            Model::for_build(&[vec![Image { architecture, exact: false, ptx_version }]]).name
        };
        assert_eq!([chosen(75, Some(92)), chosen(86, None), chosen(120, Some(90))], ["H100", "RTX 3090", "RTX 5090"]);
    }
}
