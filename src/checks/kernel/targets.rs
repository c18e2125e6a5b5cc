//! Which object each access of a launch is aimed at, as far as is known before it runs.

use std::ops::Range;
use std::sync::OnceLock;

use super::access::kind;
use super::incident::MemoryObject;
use crate::checks::scalars::ScalarSizes;
use crate::checks::words::Thread;
use crate::evidence::{
    Action, BufferId, Buffers, Launch, Linear, Order, Origin, Scope, SharedArray, Site, SiteId, Space, Stack,
};
use crate::findings::TouchKind;

pub(in crate::checks) struct Targets {
    pub launch: Launch,
    pub shared: Vec<SharedArray>,
    /// For each site, the object that its accesses must stay inside, where that is certain.
    by_site: Vec<Option<MemoryObject>>,
    /// For each site, how its address steps from thread to thread. Most launches never need that.
    addresses: OnceLock<Vec<Option<Linear>>>,
    /// The objects whose rows, as the kernel indexes them, may be its mistake. Known when the launch has ended.
    pub(super) doubted_layouts: Vec<MemoryObject>,
    /// Whether races in global memory are looked for.
    pub(super) finds_races: bool,
    pub(super) follows_copies: bool,
    /// For each shared array, whether races and unwritten bytes are looked for.
    pub(super) checks_array: Vec<bool>,
    looks_back: bool,
}

impl Targets {
    pub(super) fn new(launch: &Launch, shared: &[SharedArray], buffers: &Buffers) -> Self {
        let target = |site: &Site| match &site.origin {
            Some(Origin::Shared(symbol)) => {
                shared.iter().position(|array| array.symbol == *symbol).map(MemoryObject::Shared)
            }
            Some(Origin::Local { .. }) => Some(MemoryObject::Local),
            _ => launch.target(site, buffers).map(|buffer| MemoryObject::Buffer(buffer.id)),
        };
        let sees_order = !launch.kernel.unseen.as_ref().is_some_and(|unseen| unseen.synchronises);
        Self {
            launch: launch.clone(),
            shared: shared.to_vec(),
            by_site: launch.kernel.sites.iter().map(target).collect(),
            addresses: OnceLock::new(),
            doubted_layouts: Vec::new(),
            follows_copies: launch.kernel.follows_copies(),
            looks_back: launch.kernel.looks_back(),
            finds_races: sees_order && launch.kernel.may_race(),
            checks_array: shared
                .iter()
                .map(|array| sees_order && launch.kernel.is_users_array(&array.symbol))
                .collect(),
        }
    }

    pub(super) fn site(&self, id: SiteId) -> &Site {
        self.launch.kernel.site(id)
    }

    pub(super) fn target(&self, id: SiteId) -> Option<MemoryObject> {
        self.by_site[id.0 as usize]
    }

    pub(super) fn address(&self, id: SiteId) -> Option<&Linear> {
        self.addresses.get_or_init(|| self.launch.kernel.indexing.in_launch(&self.launch)).get(id.0 as usize)?.as_ref()
    }

    pub(super) fn shared_range(&self, index: usize) -> Range<u64> {
        self.shared[index].start..self.shared[index].start + self.shared[index].size
    }

    /// The shared array that a site's access to `address` is meant for: its origin, or else the
    /// one that starts nearest below.
    pub(super) fn shared_array(&self, site: SiteId, address: u64) -> Option<usize> {
        match self.target(site) {
            Some(MemoryObject::Shared(index)) => Some(index),
            _ => (0..self.shared.len())
                .filter(|&index| self.shared[index].start <= address)
                .max_by_key(|&index| self.shared[index].start),
        }
    }

    /// The sites that are certain to access `object`.
    pub(in crate::checks) fn aimed_at(&self, object: MemoryObject) -> impl Iterator<Item = &Site> {
        self.launch
            .kernel
            .sites
            .iter()
            .zip(&self.by_site)
            .filter(move |(_, target)| **target == Some(object))
            .map(|(site, _)| site)
    }

    /// The sites that could access `object`.
    fn reaching(&self, object: MemoryObject) -> impl Iterator<Item = &Site> {
        let space = if matches!(object, MemoryObject::Shared(_)) { Space::Shared } else { Space::Global };
        let sites = self.launch.kernel.sites.iter().zip(&self.by_site);
        let reaches = move |site: &Site, target: Option<MemoryObject>| {
            site.size > 0
                && !(site.syncs_grid || self.launch.is_idle(site))
                && target.map_or(site.space.is_none_or(|named| named == space), |target| target == object)
        };
        sites.filter(move |(site, target)| reaches(site, **target)).map(|(site, _)| site)
    }

    /// The bytes in the smallest access that could be made to `object`.
    pub(super) fn grain(&self, object: MemoryObject) -> Option<u8> {
        self.reaching(object).map(|site| site.size).min()
    }

    /// The place in the kernel that most surely writes a buffer.
    pub(in crate::checks) fn writing_line(&self, buffer: BufferId) -> Stack {
        let mut sites = self.aimed_at(MemoryObject::Buffer(buffer));
        sites.find(|site| kind(site) != TouchKind::Read).map(|site| site.stack.clone()).unwrap_or_default()
    }

    /// The same for reading it.
    pub(in crate::checks) fn reading_line(&self, buffer: BufferId) -> Stack {
        let mut sites = self.aimed_at(MemoryObject::Buffer(buffer));
        sites.find(|site| kind(site) == TouchKind::Read).map(|site| site.stack.clone()).unwrap_or_default()
    }

    /// Whether the kernel writes nothing but `buffer` and memory that ends with the launch.
    pub(in crate::checks) fn writes_only(&self, buffer: BufferId) -> bool {
        let is_lasting = |site: &Site| site.space.is_none_or(|space| space == Space::Global);
        let writes = |site: &Site| site.size > 0 && kind(site) != TouchKind::Read && is_lasting(site);
        let mut sites = self.launch.kernel.sites.iter().zip(&self.by_site);
        sites.all(|(site, target)| !writes(site) || *target == Some(MemoryObject::Buffer(buffer)))
    }

    /// The sizes of the scalars in `object`, judged by the accesses most surely made to it.
    pub(in crate::checks) fn widths(&self, object: MemoryObject) -> ScalarSizes {
        match self.aimed_at(object).next() {
            Some(_) => self.aimed_at(object).map(|site| site.element).collect(),
            None => self.reaching(object).map(|site| site.element).collect(),
        }
    }

    /// Whether the kernel is trusted with its warp operations: it is
    /// NVIDIA's own, or it has a kind of barrier that no trace shows.
    pub(super) fn trusted(&self) -> bool {
        let kernel = &self.launch.kernel;
        kernel.library || kernel.unseen.as_ref().is_some_and(|unseen| unseen.synchronises)
    }

    /// Whether any two of the kernel's accesses to a buffer could race.
    pub(super) fn can_race(&self, buffer: BufferId) -> bool {
        let sites = || self.reaching(MemoryObject::Buffer(buffer));
        let only_reads = sites().all(|site| kind(site) == TouchKind::Read);
        let only_atomics =
            sites().all(|site| matches!(site.action, Action::Atomic { scope: Scope::Device | Scope::System, .. }));
        let only_trusted = sites().all(|site| self.launch.kernel.trusts(site));
        self.finds_races && !(only_reads || only_atomics || only_trusted || self.launch.shape.threads() == 1)
    }

    /// Whether one thread could leave data in a buffer for another to read after a barrier or a `__syncwarp`.
    pub(super) fn may_hand_over(&self, buffer: BufferId) -> bool {
        self.launch.kernel.sites.iter().any(|site| matches!(site.action, Action::Barrier { .. } | Action::SyncWarp))
            && self.reaching(MemoryObject::Buffer(buffer)).any(|site| kind(site) != TouchKind::Write)
    }

    /// Whether a library answers for the order of two accesses. It does if both are its own. It also does if its
    /// own is by a later block that has waited for the other, as when a selection packs its input in place.
    pub(super) fn library_orders(&self, mut both: [(SiteId, Thread); 2]) -> bool {
        both.sort_by_key(|(_, thread)| thread.block);
        let [first, last] = both.map(|(site, _)| self.launch.kernel.trusts(self.site(site)));
        last && (first || self.looks_back && both[0].1.block < both[1].1.block)
    }

    /// Whether threads take a lock, a ticket or a place in a queue from a buffer.
    pub(in crate::checks) fn takes_turns_by(&self, buffer: BufferId) -> bool {
        self.reaching(MemoryObject::Buffer(buffer))
            .any(|site| matches!(site.action, Action::Atomic { returns: true, .. }))
    }

    /// Whether the kernel's atomics on a buffer work with the host's. A volatile access has system scope.
    pub(in crate::checks) fn signals_host(&self, buffer: BufferId) -> bool {
        let orderings = self.reaching(MemoryObject::Buffer(buffer)).filter_map(Site::ordering);
        let mut sites = self.launch.kernel.sites.iter();
        orderings
            .filter(|&(order, _)| order != Order::Plain)
            .all(|(order, scope)| scope == Scope::System || order == Order::Volatile)
            || sites.any(|site| matches!(site.action, Action::Fence { scope: Scope::System, .. }))
    }
}
