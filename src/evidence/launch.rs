//! A launch: its shape, its arguments, and what it did.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Action, Address, Buffer, BufferId, Buffers, ByNonFinite, ByteSet, CudaError, Kernel, Origin, Parameter, Site,
    Space, Stack, Stream, Texture, TextureKind, TextureOrigin,
};

/// A `dim3`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[repr(transparent)]
pub struct Dim3(pub [u32; 3]);

impl Dim3 {
    pub fn count(self) -> u64 {
        self.0.iter().fold(1, |count: u64, &side| count.saturating_mul(side.into()))
    }

    /// The coordinates of the `index`th member, with x running fastest.
    pub fn position(self, index: u64) -> [u32; 3] {
        let [x, y, _] = self.0.map(u64::from);
        [index % x, index / x % y, index / (x * y)].map(|coordinate| coordinate as u32)
    }

    /// The `index`th member as people write it: "5" in one dimension, "(5, 2)" in two.
    pub fn coordinates(self, index: u64) -> String {
        match (self.0, self.position(index)) {
            ([_, 1, 1], [x, ..]) => x.to_string(),
            ([_, _, 1], [x, y, _]) => format!("({x}, {y})"),
            (_, [x, y, z]) => format!("({x}, {y}, {z})"),
        }
    }
}

/// As it would be written between `<<<` and `>>>`.
impl fmt::Display for Dim3 {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [x, 1, 1] => write!(f, "{x}"),
            [x, y, 1] => write!(f, "dim3({x}, {y})"),
            [x, y, z] => write!(f, "dim3({x}, {y}, {z})"),
        }
    }
}

/// A launch's configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Shape {
    pub grid: Dim3,
    pub block: Dim3,
    /// Bytes of dynamic shared memory.
    pub shared: u64,
    /// Whether all blocks must be resident at once, for `grid.sync()`.
    pub cooperative: bool,
}

impl Shape {
    pub fn threads(&self) -> u64 {
        self.grid.count().saturating_mul(self.block.count())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.shared {
            0 => write!(f, "<<<{}, {}>>>", self.grid, self.block),
            shared => write!(f, "<<<{}, {}, {shared}>>>", self.grid, self.block),
        }
    }
}

/// What a device can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The compute capability: 90 for sm_90.
    pub architecture: u32,
    /// The newest PTX version that the driver loads: 90 for 9.0.
    pub ptx_version: u32,
    pub threads: u32,
    pub block: Dim3,
    pub grid: Dim3,
    /// Bytes of shared memory in a block, unless the kernel opts in to more.
    pub shared: u64,
}

/// One form in which a build holds its kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// 80 for sm_80.
    pub architecture: u32,
    /// Built for this architecture alone, as `sm_90a` is.
    pub exact: bool,
    /// The PTX version (90 for 9.0), or `None` for machine code.
    pub ptx_version: Option<u32>,
}

impl Image {
    pub fn runs_on(self, device: &Limits) -> bool {
        let (built, present) = (self.architecture, device.architecture);
        let fits = if self.exact { built == present } else { built <= present };
        fits && self.ptx_version.map_or(built / 10 == present / 10, |version| version <= device.ptx_version)
    }
}

/// As nvcc's `-gencode` names it: `sm_80` for machine code, `compute_80` for PTX.
impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let form = if self.ptx_version.is_some() { "compute" } else { "sm" };
        write!(f, "{form}_{}{}", self.architecture, if self.exact { "a" } else { "" })
    }
}

/// A launch as the program asked for it.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The host address under which the kernel was registered.
    pub function: Address,
    pub kernel: Arc<Kernel>,
    /// The forms in which the user's build holds the kernel.
    pub images: Arc<[Image]>,
    pub shape: Shape,
    pub stream: Stream,
    /// The parameters, laid out as [`Kernel::parameters`] says.
    pub arguments: Vec<u8>,
    /// The textures and surfaces that it can use, in the order of their kinds and handles.
    pub textures: Vec<Arc<Texture>>,
    pub stack: Stack,
}

impl Launch {
    /// Whether the shape is within the limits of a device and of the kernel. `dynamic_shared` is the
    /// kernel's own limit on that, if it has been given one.
    pub fn fits(&self, limits: &Limits, dynamic_shared: Option<u64>) -> bool {
        let Self { shape, kernel, .. } = self;
        let within = |sides: Dim3, most: Dim3| sides.0.iter().zip(most.0).all(|(side, most)| (1..=most).contains(side));
        let shared = dynamic_shared.or(limits.shared.checked_sub(kernel.static_shared));
        within(shape.grid, limits.grid)
            && within(shape.block, limits.block)
            && shape.block.count() <= kernel.max_threads.unwrap_or(u32::MAX).min(limits.threads).into()
            && shared.is_some_and(|most| shape.shared <= most)
    }

    /// The eight bytes at `offset` in the arguments, as a pointer.
    pub fn pointer(&self, offset: u32) -> Option<Address> {
        let bytes = self.arguments.get(offset as usize..)?.first_chunk()?;
        Some(Address(u64::from_le_bytes(*bytes)))
    }

    /// An argument of four or eight bytes, as an integer without a sign.
    pub fn integer(&self, at: Parameter) -> Option<u64> {
        let bytes = self.arguments.get(at.offset as usize..)?.get(..at.size as usize)?;
        [4, 8].contains(&at.size).then(|| bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// The live texture or surface with this handle.
    pub fn texture(&self, kind: TextureKind, handle: u64) -> Option<&Texture> {
        let index = self.textures.binary_search_by_key(&(kind, handle), |each| (each.kind, each.handle)).ok()?;
        Some(&*self.textures[index]).filter(|texture| texture.destroyed.is_none())
    }

    /// The live textures or surfaces that an instruction can use.
    pub fn textures_of(&self, origin: &TextureOrigin) -> impl Iterator<Item = &Texture> {
        let live = self.textures.iter().map(Arc::as_ref).filter(|texture| texture.destroyed.is_none());
        live.filter(|texture| origin.admits(texture, &self.arguments))
    }

    /// Whether a site is that of a fetch for a size of texel which none of its textures has.
    pub fn is_idle(&self, site: &Site) -> bool {
        matches!(&site.origin, Some(Origin::Texture(origin)) if self.textures_of(origin).next().is_none())
    }

    /// The buffers that the arguments point into, and those under the textures among them.
    pub fn given<'b>(&self, buffers: &'b Buffers) -> impl Iterator<Item = &'b Buffer> {
        let is_given = |texture: &&Arc<Texture>| self.pointers().any(|word| word.0 == texture.handle);
        let viewed = self.textures.iter().filter(is_given).map(|texture| texture.layout.base);
        self.pointers().chain(viewed).filter_map(|pointer| buffers.at(pointer))
    }

    /// Every aligned eight bytes of the arguments, any of which may be a pointer.
    pub fn pointers(&self) -> impl Iterator<Item = Address> {
        (0..self.arguments.len() as u32).step_by(8).filter_map(|offset| self.pointer(offset))
    }

    /// Whether the kernel's code lets it both read and write one buffer.
    pub fn may_change_its_input(&self, buffers: &Buffers) -> bool {
        let is_global = |site: &&Site| {
            let is_private = site.syncs_grid || matches!(site.origin, Some(Origin::Shared(_) | Origin::Local { .. }));
            site.size > 0 && !is_private && !self.is_idle(site) && site.space.is_none_or(|space| space == Space::Global)
        };
        let (mut read, mut written) = (BTreeSet::new(), BTreeSet::new());
        for site in self.kernel.sites.iter().filter(is_global) {
            let target = self.target(site, buffers).map(|buffer| buffer.id);
            read.extend((!matches!(site.action, Action::Store { .. })).then_some(target));
            written.extend((!matches!(site.action, Action::Load { .. })).then_some(target));
        }
        read.iter().any(|read| written.iter().any(|written| read == written || read.is_none() || written.is_none()))
    }

    /// The buffer that every access at `site` must stay inside, where the code makes that certain.
    pub fn target<'b>(&self, site: &Site, buffers: &'b Buffers) -> Option<&'b Buffer> {
        self.buffer_of(site.origin.as_ref()?, buffers)
    }

    /// The buffer that an address derived from `origin` must stay inside, where that is certain.
    pub fn buffer_of<'b>(&self, origin: &Origin, buffers: &'b Buffers) -> Option<&'b Buffer> {
        match origin {
            Origin::Argument(offset) => buffers.pointed_into(self.pointer(*offset)?),
            Origin::Variable(name) => buffers.variable_named(self.function, name),
            Origin::Texture(origin) => {
                let mut bases = self.textures_of(origin).map(|texture| texture.layout.base);
                buffers.at(bases.next().filter(|&first| bases.all(|other| other == first))?)
            }
            Origin::Shared(_) | Origin::Local { .. } => None,
        }
    }
}

/// Where a `__shared__` variable lies, in the addresses that a launch's trace uses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedArray {
    /// The name in PTX.
    pub symbol: Arc<str>,
    /// The name in the source.
    pub name: String,
    pub start: u64,
    /// For a dynamic array, the bytes that the launch gave.
    pub size: u64,
    /// Whether it is `extern`. All such arrays start at the same place.
    pub dynamic: bool,
}

/// What one launch did to one buffer, as offsets into it. Stray accesses are left out.
#[derive(Clone, Debug, Default)]
pub struct Footprint {
    /// Read by a load.
    pub read: ByteSet,
    /// Written by a store.
    pub written: ByteSet,
    /// Changed by an atomic.
    pub updated: ByteSet,
    /// Met by a load or an atomic before any store of this launch.
    pub consumed: ByteSet,
    /// Last met by a store, or by an atomic whose old value is not used.
    pub unread: ByteSet,
    /// Met by an access that [signals](Site::signals).
    pub signalled: ByteSet,
}

impl Footprint {
    /// See [`ByteSet::compact`].
    pub fn compact(&mut self) {
        let Self { read, written, updated, consumed, unread, signalled } = self;
        [read, written, updated, consumed, unread, signalled].into_iter().for_each(ByteSet::compact);
    }

    /// Written by a store or changed by an atomic.
    pub fn changed(&self) -> ByteSet {
        let mut changed = self.written.clone();
        changed.add(&self.updated);
        changed
    }
}

/// The footprints of a launch, for the buffers it touched.
pub type Footprints = BTreeMap<BufferId, Footprint>;

/// How a launch that was accepted came to an end.
#[derive(Debug, Default)]
pub struct Ending {
    /// From a device that left harmless accesses out of the trace; otherwise the trace tells.
    pub footprints: Option<Footprints>,
    /// How many accesses a screen doubted at each site, by `SiteId`, if not all of them were compared.
    pub doubted: Vec<u64>,
    /// A block that stored infinity in global memory, or added it there, and one that did so with NaN.
    pub non_finite: ByNonFinite<Option<u64>>,
    /// What the kernel died of.
    pub fault: Option<CudaError>,
    /// Whether recursion that outgrew a thread's stack would account for the fault.
    pub may_have_overflowed_stack: bool,
    /// After a fault, the addresses that are ordinary host memory, where the system tells.
    pub host_memory: Vec<Range<u64>>,
    /// Those of them that hold the host's code.
    pub host_code: Vec<Range<u64>>,
    /// Why the kernel ran without being watched, if it did.
    pub unwatched: Option<String>,
}
