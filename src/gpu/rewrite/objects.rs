//! Groups a kernel's accesses by what they are known to address, so that a launch is planned
//! object by object rather than site by site.

use crate::evidence::{Action, Origin, Site, SiteId, Space};

/// What some accesses do to the memory that they can reach.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// The sizes of the accesses, in bytes.
    pub narrowest: u8,
    pub widest: u8,
    pub stores: bool,
}

impl Usage {
    /// What both do together.
    pub fn and(self, other: Self) -> Self {
        Self {
            narrowest: self.narrowest.min(other.narrowest),
            widest: self.widest.max(other.widest),
            stores: self.stores || other.stores,
        }
    }
}

/// The accesses with one origin, or those in one space that have none.
#[derive(Debug)]
pub struct Object {
    pub origin: Option<Origin>,
    /// `None` if it can be either global or shared.
    pub space: Option<Space>,
    pub usage: Usage,
    pub sites: Vec<SiteId>,
}

/// Enters like accesses among the objects, and returns the index of theirs.
pub(super) fn enter(objects: &mut Vec<Object>, ids: impl Iterator<Item = SiteId>, site: &Site) -> usize {
    let space = match site.origin {
        Some(Origin::Shared(_)) => Some(Space::Shared),
        Some(_) => Some(Space::Global),
        None => site.space,
    };
    let usage = Usage { narrowest: site.size, widest: site.size, stores: !matches!(site.action, Action::Load { .. }) };
    let index = objects.iter().position(|object| object.origin == site.origin && object.space == space);
    let index = index.unwrap_or_else(|| {
        objects.push(Object { origin: site.origin.clone(), space, usage, sites: Vec::new() });
        objects.len() - 1
    });
    objects[index].usage = objects[index].usage.and(usage);
    objects[index].sites.extend(ids);
    index
}
