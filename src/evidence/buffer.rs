//! The allocations and variables that kernels can reach.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::{Index, Range};
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{ElementType, Op, Stack, TextureOp, Textures};

/// A pointer, in the address space that host and device share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Address(pub u64);

impl Address {
    /// An address that nothing else has, to stand for a kernel or a variable that has none in the host's code.
    pub fn unique() -> Self {
        Self(std::ptr::from_mut(Box::leak(Box::new(0_u64))) as u64)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// An allocation's red zone has at least this many bytes, if it has one.
pub const SHORTEST_RED_ZONE: u64 = 4 << 10;

/// Numbers buffers in the order they were made. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(pub u32);

impl BufferId {
    /// That of the stand-in for any buffer that has been [forgotten](Buffers::forget).
    pub const FORGOTTEN: Self = Self(u32::MAX);
}

/// Where a buffer came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Memory {
    /// `cudaMalloc` and its relatives.
    Device,
    /// `cudaMallocManaged`, or a `__managed__` variable.
    Managed,
    /// `cudaMallocHost`, `cudaHostAlloc` or `cudaHostRegister`.
    Pinned,
    /// A `__device__` or `__constant__` variable.
    Variable,
}

impl Memory {
    /// Whether host code may use the memory directly, and so without being seen.
    pub fn is_host_visible(self) -> bool {
        matches!(self, Self::Managed | Self::Pinned)
    }
}

/// One allocation or variable that kernels can reach.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub id: BufferId,
    pub memory: Memory,
    pub base: Address,
    pub size: u64,
    /// The pointer's or variable's name in the source, where it could be had.
    pub name: Option<String>,
    /// The type that its pointer or variable is declared with, where that is known. A kernel may use another.
    pub element: Option<Arc<ElementType>>,
    /// For a variable: its name in PTX, and the host address by which the symbol calls know it.
    pub symbol: Option<(String, Address)>,
    /// For a pitched allocation: the bytes asked for in a row, and the distance between rows.
    pub pitch: Option<(u64, u64)>,
    /// The bytes after it that were allocated with it, and that the program must not touch.
    pub red_zone: u64,
    /// Whether a garbage collector frees it, when that sees fit.
    pub is_collected: bool,
    pub allocated: Stack,
    pub freed: Option<Stack>,
}

impl Buffer {
    /// A live one that has no name or place in the program's source.
    fn anonymous(id: BufferId, memory: Memory, base: Address, size: u64) -> Self {
        let (name, element, symbol, pitch, allocated, freed) = Default::default();
        Self {
            id,
            memory,
            base,
            size,
            name,
            element,
            symbol,
            pitch,
            red_zone: 0,
            is_collected: false,
            allocated,
            freed,
        }
    }

    pub fn range(&self) -> Range<u64> {
        self.base.0..self.base.0 + self.size
    }

    pub fn range_with_red_zone(&self) -> Range<u64> {
        self.base.0..self.base.0 + self.size + self.red_zone
    }

    /// The bytes that were asked for, without the padding of a pitched allocation.
    pub fn payload(&self) -> u64 {
        self.pitch.map_or(self.size, |(width, pitch)| self.size / pitch * width)
    }
}

/// The buffers of a run, with the freed ones that have not been forgotten.
#[derive(Debug, Default)]
pub struct Buffers {
    all: FxHashMap<BufferId, Box<Buffer>>,
    /// The same, oldest first.
    ids: BTreeSet<BufferId>,
    forgotten: u32,
    /// The latest owner of each address; ranges never overlap.
    by_base: BTreeMap<u64, BufferId>,
    /// Those of them that have not been freed.
    live: BTreeMap<u64, BufferId>,
    /// Those that have a symbol.
    variables: Vec<BufferId>,
    /// For the host address of each kernel, the variables of its module. Other modules may have some of the same names.
    in_module: BTreeMap<Address, Arc<[BufferId]>>,
    /// The arrays, textures and surfaces that are views of them.
    pub textures: Textures,
}

impl Buffers {
    /// The id that the next buffer must carry.
    pub fn next_id(&self) -> BufferId {
        BufferId(self.all.len() as u32 + self.forgotten)
    }

    /// Adds a buffer, which takes over the addresses of any freed ones it covers.
    pub fn insert(&mut self, buffer: Buffer) {
        self.occupy(buffer.range_with_red_zone(), buffer.id);
        self.variables.extend(buffer.symbol.is_some().then_some(buffer.id));
        self.ids.insert(buffer.id);
        self.all.insert(buffer.id, Box::new(buffer));
    }

    /// Adds an allocation that is not the program's, and so has no name or place in its source.
    pub fn insert_anonymous(&mut self, memory: Memory, base: Address, size: u64) {
        self.insert(Buffer::anonymous(self.next_id(), memory, base, size));
    }

    fn get_mut(&mut self, id: BufferId) -> &mut Buffer {
        self.all.get_mut(&id).expect("only buffers that were freed long ago are forgotten")
    }

    /// Says that these kernels and variables are those of one module.
    pub fn add_module(&mut self, kernels: impl Iterator<Item = Address>, variables: Arc<[BufferId]>) {
        self.in_module.extend(kernels.map(|function| (function, Arc::clone(&variables))));
    }

    /// Gives variables the addresses that they now have.
    pub fn relocate(&mut self, moves: &[(BufferId, Address)]) {
        for table in [&mut self.by_base, &mut self.live] {
            table.retain(|_, id| moves.iter().all(|(moved, _)| moved != id));
        }
        for &(id, base) in moves {
            self.get_mut(id).base = base;
            self.occupy(self[id].range(), id);
        }
    }

    fn occupy(&mut self, Range { start, end }: Range<u64>, id: BufferId) {
        while let Some((&base, &old)) = self.by_base.range(..end).next_back()
            && self[old].range().end > start
        {
            self.by_base.remove(&base);
            self.live.remove(&base);
        }
        self.by_base.insert(start, id);
        self.live.insert(start, id);
    }

    /// Gives the variable that the host knows by `handle` the type of its elements.
    pub fn set_element(&mut self, handle: Address, element: Arc<ElementType>) {
        if let Some(id) = self.variable(handle).map(|variable| variable.id) {
            self.get_mut(id).element = Some(element);
        }
    }

    /// Takes in what a call that has `made` this has done to arrays, textures and surfaces.
    pub fn follow_textures(&mut self, op: &Op, made: u64, stack: &Stack) {
        self.textures.follow(op, made, stack);
        if let Op::Texture(TextureOp::CreateArray(array)) = op
            && let Some(id) = self.at(array.storage).map(|storage| storage.id)
        {
            self.get_mut(id).element = Some(Arc::new(array.format.element()));
        }
    }

    pub fn free(&mut self, id: BufferId, stack: Stack) {
        let buffer = self.get_mut(id);
        buffer.freed = Some(stack);
        let base = buffer.base.0;
        self.live.remove(&base);
    }

    /// Drops a freed buffer. Its id then means an empty stand-in, whose own id is [`BufferId::FORGOTTEN`].
    pub fn forget(&mut self, id: BufferId) {
        if let Some(buffer) = self.all.remove(&id) {
            self.ids.remove(&id);
            self.forgotten += 1;
            if self.owns_its_address(&buffer) {
                self.by_base.remove(&buffer.base.0);
            }
        }
    }

    /// How many buffers have been forgotten.
    pub fn forgotten(&self) -> u32 {
        self.forgotten
    }

    /// Whether no later buffer has taken any of its addresses.
    pub fn owns_its_address(&self, buffer: &Buffer) -> bool {
        self.by_base.get(&buffer.base.0) == Some(&buffer.id)
    }

    /// The buffer that starts at or nearest below `address`.
    pub fn below(&self, address: Address) -> Option<&Buffer> {
        self.by_base.range(..=address.0).next_back().map(|(_, &id)| &self[id])
    }

    /// The buffer, live or freed, that holds `address`.
    pub fn at(&self, address: Address) -> Option<&Buffer> {
        self.below(address).filter(|buffer| buffer.range().contains(&address.0))
    }

    /// The buffer, live or freed, that whatever is derived from `pointer` must stay inside, where that is certain.
    pub fn pointed_into(&self, pointer: Address) -> Option<&Buffer> {
        // With no red zone between them, the start of one buffer is also the end of another.
        let is_end = |buffer: &Buffer| buffer.range().end == pointer.0 && buffer.freed.is_none();
        self.at(pointer).filter(|_| !self.below(Address(pointer.0.wrapping_sub(1))).is_some_and(is_end))
    }

    /// The buffer that holds `address`, unless it has been freed.
    pub fn live_at(&self, address: Address) -> Option<&Buffer> {
        self.at(address).filter(|buffer| buffer.freed.is_none())
    }

    /// The buffer, live or freed, that holds `address` or has it in its red zone.
    pub fn with_red_zone_at(&self, address: Address) -> Option<&Buffer> {
        self.below(address).filter(|buffer| buffer.range_with_red_zone().contains(&address.0))
    }

    /// The variable that the host knows by `handle`. A library that is loaded again may use a handle again.
    pub fn variable(&self, handle: Address) -> Option<&Buffer> {
        self.variables().rfind(|buffer| buffer.symbol.as_ref().is_some_and(|symbol| symbol.1 == handle))
    }

    /// Every variable, oldest first.
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = &Buffer> {
        self.variables.iter().map(|&id| &self[id])
    }

    /// The variable that the code of the kernel at `function` means by a name in PTX. Without a module for
    /// the kernel, as in a partial copy of the buffers, it is the oldest variable of that name.
    pub fn variable_named(&self, function: Address, name: &str) -> Option<&Buffer> {
        let ids = self.in_module.get(&function).map_or(&self.variables[..], |ids| &ids[..]);
        let mut variables = ids.iter().map(|&id| &self[id]);
        variables.find(|buffer| buffer.symbol.as_ref().is_some_and(|symbol| symbol.0 == name))
    }

    /// The buffers not yet freed, by rising address.
    pub fn live(&self) -> impl ExactSizeIterator<Item = &Buffer> {
        self.live.values().map(|&id| &self[id])
    }

    /// Every buffer that has not been forgotten, oldest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Buffer> {
        self.ids.iter().map(|&id| &self[id])
    }
}

impl Index<BufferId> for Buffers {
    type Output = Buffer;

    fn index(&self, id: BufferId) -> &Buffer {
        static STAND_IN: LazyLock<Buffer> = LazyLock::new(|| Buffer {
            freed: Some(Stack::default()),
            ..Buffer::anonymous(BufferId::FORGOTTEN, Memory::Device, Address(0), 0)
        });
        self.all.get(&id).map_or_else(|| &*STAND_IN, Box::as_ref)
    }
}
