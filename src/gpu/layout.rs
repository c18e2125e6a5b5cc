//! The structures that the host and the hooks share. `kernels/tracing/layout.cuh` describes each field.

use bytemuck::{Pod, Zeroable};

use crate::evidence::{DoubtKind, DoubtedSite, Geometry, SiteId, Texture, TextureKind, WARP};

/// What is known of an access from its instruction.
pub mod traits {
    pub const LOADS: u32 = 1 << 3;
    pub const STORES: u32 = 1 << 4;
    pub const ATOMIC: u32 = 1 << 5;
    pub const USED: u32 = 1 << 6;
    pub const NARROW: u32 = 1 << 7;
    pub const ORDERED: u32 = 1 << 8;
    pub const SHARED: u32 = 1 << 9;
    pub const GENERIC: u32 = 1 << 10;
    pub const RELATIVE: u32 = 1 << 11;
    pub const FOLLOWED: u32 = 1 << 12;
    pub const QUIET: u32 = 1 << 13;
    pub const HALVES: u32 = 1 << 14;
    pub const FLOATS: u32 = 2 << 14;
    pub const DOUBLES: u32 = 3 << 14;
    pub const SIGNALS: u32 = 1 << 16;
    pub const WIDENED: u32 = 1 << 17;
    pub const DEFERRED: u32 = 1 << 18;
    pub const EXCUSABLE: u32 = 1 << 19;
    /// Where the index of the access's object starts.
    pub const OBJECT_SHIFT: u32 = 20;
}

/// What is known of a texture fetch from its instruction. The low two bits count its coordinates.
pub mod form {
    pub const CUBE: u32 = 1 << 2;
    pub const INDEXED: u32 = 1 << 3;
    pub const GATHER: u32 = 1 << 4;
}

/// The union of the flags whose conditions hold.
pub fn flags<const N: usize>(each: [(bool, u32); N]) -> u32 {
    each.into_iter().filter(|&(holds, _)| holds).fold(0, |all, (_, flag)| all | flag)
}

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Region {
    pub start: u64,
    pub size: u64,
    pub cells: u64,
    pub marks: u64,
    pub granule: u32,
    pub unit: u32,
    pub flags: u32,
    pub values: u32,
}

impl Region {
    pub const SEARCH: u32 = 1;
    pub const FOREIGN: u32 = 2;
    pub const FREED: u32 = 4;
    pub const SCREENED: u32 = 8;
    pub const READ_ONLY: u32 = 16;
    pub const MARKED: u32 = 64;
    pub const TRUSTED: u32 = 128;
    /// Added to an address in shared memory.
    pub const SHARED: u64 = 1 << 63;
}

/// Why something must be traced: a bit for each class of sites, and one for ordering.
pub type Marks = u16;

pub const SERIOUS_CLASSES: u32 = 11;
pub const HARMLESS_CLASSES: u32 = 4;
pub const STRAY_CLASSES: u32 = 16;
pub const MARKED_BLOCKS: u64 = 1 << 20;

/// The marks that these suspects leave on what they doubt, and above those, the bits of their stray accesses.
pub fn classes(suspects: &[DoubtedSite]) -> u32 {
    let class = |&DoubtedSite { site: SiteId(site), kind }: &DoubtedSite| match kind {
        DoubtKind::Serious => site % SERIOUS_CLASSES,
        DoubtKind::Harmless => SERIOUS_CLASSES + site % HARMLESS_CLASSES,
        DoubtKind::Stray => Marks::BITS + site % STRAY_CLASSES,
    };
    suspects.iter().fold(0, |bits, suspect| bits | 1 << class(suspect))
}

/// The low byte of [`Slot::step`].
#[derive(Clone, Copy, Debug, strum::FromRepr)]
#[repr(u8)]
pub enum Code {
    Access,
    Returned,
    Fence,
    Barrier,
    Arrive,
    Depart,
    SyncWarp,
    Mismatch,
    Exit,
    Abort,
    Malloc,
    Free,
    Leap,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Slot {
    pub ready: u32,
    pub site: u32,
    pub block: u64,
    pub mask: u32,
    pub phase: u32,
    pub step: u16,
    pub warp: u16,
    pub extra: u32,
    pub rows: [[u64; WARP]; 3],
}

impl Slot {
    pub const IN_SHARED: u16 = 1 << 8;
    pub const IN_LOCAL: u16 = 1 << 9;
    pub const VALUES: u16 = 1 << 10;
    pub const FATAL: u16 = 1 << 11;
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Reader {
    pub consumed: u64,
    pub dead: u32,
    pub unused: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Report {
    pub sampled: u64,
    pub recorded: u64,
    pub reader: Reader,
    pub suppressed: u32,
    pub muted: u32,
    pub left: u32,
    pub mixed: u32,
    pub infinity: u64,
    pub nan: u64,
    pub swept: u32,
    pub tiles: u32,
}

/// How many accesses of one site a screen has doubted, by [`DoubtKind`].
pub type Doubts = [u64; 3];

#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Plan {
    pub regions: u64,
    pub report: u64,
    pub doubted: u64,
    pub cells: u64,
    pub pages: u64,
    pub blocks: u64,
    pub slots: u64,
    pub reader: u64,
    pub samples: u64,
    pub survey: u64,
    pub views: u64,
    pub flags: u32,
    pub capacity: u32,
    pub first_sorted: u32,
    pub sorted: u32,
    pub shared_cells: u32,
    pub phase_bits: u32,
    pub dynamic_shared: u32,
    pub view_count: u32,
    pub variables: u64,
    pub spills: u64,
    pub spill_locks: u64,
    pub spill_count: u64,
    pub wide_pages: u32,
    pub tile: u32,
}

impl Plan {
    pub const SCREEN: u32 = 1;
    pub const TRACE: u32 = 2;
    pub const LIVE: u32 = 4;
    pub const RACES: u32 = 8;
    pub const PUBLISHES: u32 = 16;
    pub const UNWRITTEN: u32 = 32;
    pub const VALUES: u32 = 64;
    pub const GRID: u32 = 128;
}

/// The bytes of dynamic shared memory that the hooks keep for a block, besides its cells.
pub const BLOCK_BYTES: u64 = 512;
/// Where a stamp counts the barriers of a cooperative grid.
pub const GRID_SHIFT: u32 = 24;
/// The fewest lanes whose `__syncwarp` the screen can follow.
pub const NARROWEST_TILE: u32 = 4;
/// The bytes of a cell, unless its region is read-only.
pub const CELL: u64 = 8;
/// The cells in a page.
pub const PAGE: u64 = 1024;
/// The most cells in a buffer's table of values.
pub const VALUE_CELLS: u64 = 1 << 16;
/// The bits of a cell's footprint.
pub const PLANES: usize = 6;
/// The cells in a row.
pub const ROW: u64 = 32;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct MixedRow {
    pub index: u32,
    pub planes: [u32; PLANES],
}

/// The mixed rows that the inbox starts with. The report, the doubts and the pages' summaries follow them.
pub const INBOX_ROWS: usize = 512;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Piece {
    pub live: u64,
    pub kept: u64,
    pub size: u64,
}

/// What is done with the pieces of a snapshot.
#[derive(Clone, Copy, Debug)]
pub enum Move {
    Save = 1,
    Restore = 2,
}

/// A texture or a surface.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct View {
    pub handle: u64,
    pub base: u64,
    pub pitch: u64,
    pub sides: [u32; 3],
    pub modes: [u32; 3],
    pub texel: u32,
    pub levels: u32,
    pub flags: u32,
    pub level_bias: f32,
    pub level_range: [f32; 2],
}

impl View {
    pub const SURFACE: u32 = 1;
    pub const VOLUME: u32 = 2;
    pub const FILTERS: u32 = 4;
    pub const FILTERS_LEVELS: u32 = 8;
    pub const NORMALIZED: u32 = 16;
    pub const LINEAR: u32 = 32;

    pub fn of(texture: &Texture) -> Self {
        let Texture { handle, layout, levels, kind, .. } = *texture;
        let sampler = texture.sampler_in_effect();
        Self {
            handle,
            base: layout.base.0,
            pitch: layout.pitch,
            sides: layout.sides,
            modes: sampler.address_modes.map(|mode| mode as u32),
            texel: layout.format.size().ilog2(),
            levels,
            flags: flags([
                (kind == TextureKind::Surface, Self::SURFACE),
                (layout.geometry == Geometry::Volume, Self::VOLUME),
                (layout.geometry == Geometry::Linear, Self::LINEAR),
                (sampler.filters, Self::FILTERS),
                (sampler.filters_levels, Self::FILTERS_LEVELS),
                (sampler.normalized_coordinates, Self::NORMALIZED),
            ]),
            level_bias: sampler.level_bias,
            level_range: sampler.level_range,
        }
    }
}
