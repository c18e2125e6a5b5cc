//! Settles what a launch can reach, and the cells, marks and snapshot that each such region needs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::Interruption;
use super::workspace::Cursor;
use crate::evidence::{Address, Buffer, BufferId, Buffers, Launch, Origin, SharedArray, Space};
use crate::gpu::layout::{BLOCK_BYTES, CELL, Marks, PAGE, Region, VALUE_CELLS, flags};
use crate::gpu::rewrite::{Object, Twin, Usage};
use crate::ptx::Name;

/// How many of the latest buffers are searched though they have been freed.
const RECENT: usize = 256;
/// A shared array with more granules has no table of values.
const MOST_SHARED_VALUES: u64 = 32;
/// The fewest bytes that share their marks.
const WORD: u8 = 4;
const MARKS: u64 = size_of::<Marks>() as u64;

/// A variable of the kernel's module, where the kernel finds it.
pub struct LocatedVariable {
    pub name: Name,
    pub range: Range<u64>,
    pub constant: bool,
}

/// What a launch can reach besides the program's buffers.
pub struct OtherMemory {
    pub shared: Vec<SharedArray>,
    /// The most dynamic shared memory that the twin can have.
    pub room: u64,
    pub variables: Vec<LocatedVariable>,
    /// Allocations of a library's.
    pub lent: Vec<Range<u64>>,
}

/// Where the cells and marks of a buffer are.
pub struct Shadow {
    pub buffer: BufferId,
    pub pages: Range<u64>,
    /// The objects whose accesses can reach it, by index.
    pub objects: Vec<usize>,
    region: Region,
}

impl Shadow {
    /// Log2 of the bytes that a cell stands for.
    pub fn granule(&self) -> u32 {
        self.region.granule
    }

    /// The offsets in the buffer that these of its cells stand for.
    pub fn bytes(&self, cells: Range<u64>) -> Range<u64> {
        let Region { start, size, granule, .. } = self.region;
        let offset = |cell: u64| (((start >> granule) + cell) << granule).saturating_sub(start).min(size);
        offset(cells.start)..offset(cells.end)
    }

    /// The indices, among all marks, of those on these bytes of the buffer.
    pub fn marks(&self, bytes: Range<u64>) -> Range<u64> {
        let Region { start, marks, unit, .. } = self.region;
        let index = |offset: u64| marks.wrapping_add(((start + offset) >> unit) * MARKS) / MARKS;
        index(bytes.start)..index(bytes.end - 1) + 1
    }
}

/// A stretch of memory, with what the launch may do to it.
struct Stretch<'b> {
    size: u64,
    buffer: Option<&'b Buffer>,
    constant: bool,
    objects: Vec<usize>,
}

/// The regions of a launch. Their cells and marks count from the start of all cells and all marks.
#[derive(Default)]
pub struct RegionMap {
    /// One for each of the twin's objects, and then all that are searched, in order.
    regions: Vec<Region>,
    pub shadows: Vec<Shadow>,
    /// The objects that reach a region with a table of values.
    pub compared: BTreeSet<usize>,
    /// The memory that the launch may change.
    pub changeable: Vec<Range<u64>>,
    /// The pages of cells. Those with a byte to a cell come after the wide ones.
    pub pages: u64,
    pub wide_pages: u64,
    pub marks: Cursor,
    pub shared_cells: u64,
    /// Whether the shared cells are kept in global memory, since they do not fit in shared memory.
    pub spills: bool,
    /// The address of each variable that the twin borrows.
    pub borrowed: Vec<u64>,
    /// Whether some access to global memory has no certain target.
    pub searches: bool,
}

/// How many units of `1 << shift` bytes a region touches.
fn units(region: &Region, shift: u32) -> u64 {
    // A widened access may reach to the end of the last word.
    (region.start + region.size).next_multiple_of(4).div_ceil(1 << shift) - (region.start >> shift)
}

/// What to add to an address's unit, times `width`, to get to its entry in an array at `first`.
fn bias(first: u64, region: &Region, shift: u32, width: u64) -> u64 {
    first.wrapping_sub((region.start >> shift).wrapping_mul(width))
}

impl RegionMap {
    pub fn new(twin: &Twin, launch: &Launch, buffers: &Buffers, around: &OtherMemory) -> Result<Self, Interruption> {
        let (mut map, mut stretches) = (Self::default(), BTreeMap::new());
        let targets = twin.objects.iter().map(|object| target(object, launch, buffers, around));
        let targets: Vec<_> = targets.collect::<Result<_, _>>()?;
        let viewed: Vec<_> = twin.objects.iter().map(|object| viewed(object, launch, buffers)).collect();
        let roams = |index: usize, space| {
            let is_open = targets[index].is_none() && viewed[index].is_none();
            let Object { sites, space: own, .. } = &twin.objects[index];
            is_open && own.is_none_or(|own| own == space) && !sites.iter().all(|&id| launch.kernel.site(id).syncs_grid)
        };
        map.searches = (0..targets.len()).any(|index| roams(index, Space::Global));
        let unseen = launch.kernel.unseen.is_some();

        let mut add = |range: Range<u64>, buffer, constant| {
            let stretch = Stretch { size: range.end - range.start, buffer, constant, objects: Vec::new() };
            stretches.entry(range.start).or_insert(stretch);
        };
        let aimed_at = targets.iter().flatten().chain(viewed.iter().flatten().flatten());
        let aimed_at = aimed_at.filter_map(|&start| buffers.at(Address(start)));
        aimed_at.for_each(|buffer| add(buffer.range(), Some(buffer), false));
        if map.searches || unseen {
            let recent = buffers.iter().rev().take(RECENT);
            let freed = recent.filter(|buffer| buffer.freed.is_some() && buffers.owns_its_address(buffer));
            buffers.live().chain(freed).for_each(|buffer| add(buffer.range(), Some(buffer), false));
            around.lent.iter().for_each(|range| add(range.clone(), None, false));
        }
        for variable in
            around.variables.iter().filter(|each| map.searches || unseen || targets.contains(&Some(each.range.start)))
        {
            add(variable.range.clone(), None, variable.constant);
        }
        for array in &around.shared {
            add(Region::SHARED + array.start..Region::SHARED + array.start + array.size, None, false);
        }

        // The hooks count each thread's groups of asynchronous copies in a cell of its own.
        map.shared_cells = if launch.kernel.follows_copies() { launch.shape.block.count() } else { 0 };
        let mut sorted = Vec::new();
        for (&start, stretch) in &mut stretches {
            let space = if start >= Region::SHARED { Space::Shared } else { Space::Global };
            let aims =
                |index: usize| targets[index].iter().chain(viewed[index].iter().flatten()).any(|&it| it == start);
            stretch.objects = (0..targets.len()).filter(|&index| aims(index) || roams(index, space)).collect();
            let usage = stretch.objects.iter().map(|&index| twin.objects[index].usage).reduce(Usage::and);
            let freed = stretch.buffer.is_some_and(|buffer| buffer.freed.is_some());
            let mut region =
                Region { start, size: stretch.size, flags: flags([(freed, Region::FREED)]), ..Region::default() };
            let stores = unseen || usage.is_some_and(|usage| usage.stores);
            if stores && space == Space::Global && !freed && !stretch.constant {
                map.changeable.push(start..start + stretch.size);
            }
            let is_users_array = |array: &SharedArray| {
                Region::SHARED + array.start == start && launch.kernel.is_users_array(&array.symbol)
            };
            match (usage, stretch.buffer) {
                (Some(usage), Some(buffer)) if !freed => map.shadow_buffer(&mut region, usage, buffer, stretch),
                (Some(usage), _) if around.shared.iter().any(is_users_array) => {
                    map.shadow_shared(&mut region, usage, stretch)
                }
                _ => {}
            }
            let mut sites = stretch.objects.iter().flat_map(|&index| &twin.objects[index].sites);
            if region.flags & Region::SCREENED != 0 && sites.all(|&id| launch.kernel.trusts(launch.kernel.site(id))) {
                region.flags |= Region::TRUSTED;
            }
            sorted.push(region);
        }
        map.place_cells(&mut sorted);
        map.shared_cells = map.shared_cells.next_multiple_of(2);
        map.spills = map.shared_cells > 0 && map.dynamic_shared(launch) > around.room;
        let address =
            |name: &Name| around.variables.iter().find(|each| each.name == *name).map_or(0, |each| each.range.start);
        map.borrowed = twin.borrowed.iter().map(address).collect();

        let region_of = |(object, target): (&Object, &Option<u64>)| {
            let known = target.and_then(|start| sorted.binary_search_by_key(&start, |region| region.start).ok());
            let foreign = flags([(twin.foreign && object.origin.is_none(), Region::FOREIGN)]);
            known.map_or(Region { flags: Region::SEARCH | foreign, ..Region::default() }, |index| sorted[index])
        };
        map.regions = twin.objects.iter().zip(&targets).map(region_of).collect();
        // A search must always find something.
        map.regions.push(Region::default());
        map.regions.extend(sorted);
        Ok(map)
    }

    /// Gives a region marks. No access is wider than their unit, so one that is traced is traced whole.
    fn mark(&mut self, region: &mut Region, usage: Usage) {
        (region.granule, region.unit) = (usage.narrowest.ilog2(), usage.widest.max(WORD).ilog2());
        region.marks = bias(self.marks.take(units(region, region.unit) * MARKS), region, region.unit, MARKS);
        region.flags = Region::SCREENED | Region::MARKED;
    }

    fn shadow_buffer(&mut self, region: &mut Region, usage: Usage, buffer: &Buffer, stretch: &Stretch) {
        self.mark(region, usage);
        region.flags |= flags([(!usage.stores, Region::READ_ONLY)]);
        self.shadows.push(Shadow { buffer: buffer.id, pages: 0..0, objects: stretch.objects.clone(), region: *region });
    }

    /// Gives pages to the buffers among the `sorted` regions, and puts their shadows in the order of those pages.
    fn place_cells(&mut self, sorted: &mut [Region]) {
        let is_read_only = |region: &Region| region.flags & Region::READ_ONLY != 0;
        let mut shadows = std::mem::take(&mut self.shadows);
        shadows.sort_by_key(|shadow| is_read_only(&shadow.region));
        for shadow in &mut shadows {
            let region = &mut sorted[sorted.partition_point(|region| region.start < shadow.region.start)];
            let (count, width) =
                (units(region, region.granule).div_ceil(PAGE), if is_read_only(region) { 1 } else { CELL });
            region.cells = bias(self.page_start(self.pages), region, region.granule, width);
            shadow.pages = self.pages..self.pages + count;
            self.pages += count;
            if !is_read_only(region) {
                region.values = self.pages as u32;
                self.pages += count.min(VALUE_CELLS / PAGE);
                self.wide_pages = self.pages;
                self.compared.extend(&shadow.objects);
            }
        }
        self.shadows = shadows;
    }

    /// How many bytes of cells lie before a page.
    pub fn page_start(&self, page: u64) -> u64 {
        (page + page.min(self.wide_pages) * (CELL - 1)) * PAGE
    }

    fn shadow_shared(&mut self, region: &mut Region, usage: Usage, stretch: &Stretch) {
        self.mark(region, usage);
        region.cells = bias(self.shared_cells * CELL, region, region.granule, CELL);
        let count = units(region, region.granule);
        self.shared_cells += count;
        if usage.stores && count <= MOST_SHARED_VALUES {
            region.values = self.shared_cells as u32;
            self.shared_cells += count;
            self.compared.extend(&stretch.objects);
        }
    }

    /// The dynamic shared memory of the twin's launch.
    pub fn dynamic_shared(&self, launch: &Launch) -> u64 {
        let cells = if self.spills { 0 } else { self.shared_cells };
        launch.shape.shared.next_multiple_of(16) + cells * CELL + BLOCK_BYTES
    }

    /// Drops all cells, marks and snapshots, and lets through the addresses that nothing accounts for.
    pub fn unscreen(&mut self) {
        for region in &mut self.regions {
            let searches = region.flags & Region::SEARCH != 0;
            region.flags = region.flags & Region::FREED | flags([(searches, Region::SEARCH | Region::FOREIGN)]);
        }
        let Self { regions, borrowed, .. } = std::mem::take(self);
        *self = Self { regions, borrowed, ..Self::default() };
    }

    /// The regions as the hooks take them, when the cells and the marks start at these addresses.
    pub fn regions(&self, cells: u64, marks: u64) -> impl ExactSizeIterator<Item = Region> {
        self.regions.iter().map(move |&region| Region {
            cells: region.cells.wrapping_add(if region.start >= Region::SHARED { 0 } else { cells }),
            marks: region.marks.wrapping_add(marks),
            ..region
        })
    }
}

/// For the accesses to textures or surfaces, the start of each buffer under one that they can use.
fn viewed(object: &Object, launch: &Launch, buffers: &Buffers) -> Option<Vec<u64>> {
    let Some(Origin::Texture(origin)) = &object.origin else { return None };
    Some(launch.textures_of(origin).filter_map(|texture| Some(buffers.at(texture.layout.base)?.base.0)).collect())
}

/// The start of the region that an object's accesses must stay inside, where that is certain.
fn target(
    object: &Object,
    launch: &Launch,
    buffers: &Buffers,
    around: &OtherMemory,
) -> Result<Option<u64>, Interruption> {
    let buffer = launch.target(launch.kernel.site(object.sites[0]), buffers).map(|buffer| buffer.base.0);
    Ok(match &object.origin {
        Some(Origin::Shared(name)) => {
            around.shared.iter().find(|array| array.symbol == *name).map(|array| Region::SHARED + array.start)
        }
        Some(Origin::Variable(name)) => match (around.variables.iter().find(|each| each.name == *name), buffer) {
            (Some(variable), Some(base)) if !variable.constant && variable.range.start != base => {
                return Err(Interruption::Unwatchable("its variables are not where the runtime put them"));
            }
            (variable, base) => base.or(variable.map(|variable| variable.range.start)),
        },
        _ => buffer,
    })
}
