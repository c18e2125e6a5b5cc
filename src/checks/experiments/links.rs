//! Does a race only shorten paths? Run the launch again, and see where the links that it stores lead.
//!
//! In pointer jumping and in path compression, an array holds each element's parent, and threads replace a parent by an
//! ancestor. Whichever of the two another thread reads, it comes to the same root.

use rustc_hash::{FxHashMap, FxHashSet};

use super::harmless::{as_note, rerun_or_sample};
use super::sandbox::{Sandbox, accesses};
use crate::checks::words::name;
use crate::evidence::{Action, Buffer, Buffers, Laboratory, Launch, Moment, NumberType, Space, Step};
use crate::findings::Finding;

const LARGEST: u64 = 64 << 20;
/// The blocks that are tried of a launch that is too large to run whole.
const SOME_BLOCKS: u64 = 16;
/// The links that may be followed in all.
const MOST_STEPS: u64 = 1 << 24;

/// An array of indices into itself. A root holds its own index, or none that is in the array.
struct Forest {
    bytes: Vec<u8>,
    width: usize,
}

impl Forest {
    fn len(&self) -> u64 {
        (self.bytes.len() / self.width) as u64
    }

    fn link(&self, node: u64) -> u64 {
        NumberType::Unsigned(self.width as u8).read(&self.bytes[node as usize * self.width..]).bits
    }

    /// Goes up from a node until it comes to `goal` or to a root. `None` in a cycle, or if the `steps` run out.
    fn climb(&self, mut node: u64, goal: Option<u64>, steps: &mut u64) -> Option<u64> {
        for _ in 0..self.len() {
            let parent = self.link(node);
            if Some(node) == goal || parent == node || parent >= self.len() {
                return Some(node);
            }
            (node, *steps) = (parent, steps.checked_sub(1)?);
        }
        None
    }
}

/// Makes `race` a note, if every plain store to `links` replaces a parent by an ancestor.
pub(super) fn excuse(
    race: &mut Finding,
    launch: &Launch,
    links: &Buffer,
    (buffers, lab): (&Buffers, &mut dyn Laboratory),
) -> Option<()> {
    (links.size <= LARGEST).then_some(())?;
    let mut sandbox = Sandbox::new(lab, buffers, Moment::BeforeLaunch);
    let replay = rerun_or_sample(launch, SOME_BLOCKS, &mut sandbox)?;
    // The elements that atomics may have joined to another tree, those that each thread reads, and each store's link.
    let (mut joined, mut loads, mut stores) =
        (FxHashSet::default(), FxHashMap::<_, FxHashSet<_>>::default(), Vec::new());
    let mut width = None;
    for access in accesses(&replay, &launch.kernel).filter(|access| access.space == Space::Global) {
        let (site, Some(bytes)) = (launch.kernel.site(access.record.site), access.offsets(links)) else { continue };
        let size = u64::from(site.size);
        (!site.float && size <= 8 && *width.get_or_insert(size) == size).then_some(())?;
        match (&site.action, access.record.step) {
            (Action::Store { .. }, Step::Access { values, .. }) => {
                let link = access.trace.value(values?, access.lane, 0) & u64::MAX >> (64 - 8 * size);
                stores.push((access.thread(), bytes.start / size, link));
            }
            (Action::Atomic { .. }, _) => _ = joined.insert(bytes.start / size),
            _ => _ = loads.entry(access.thread()).or_default().insert(bytes.start / size),
        }
    }

    let mut before = Forest { bytes: vec![0; links.size as usize], width: width? as usize };
    sandbox.lab.read(links.base, &mut before.bytes, Moment::BeforeLaunch).then_some(())?;
    let mut after = Forest { bytes: before.bytes.clone(), ..before };
    for (start, page) in replay.memory.range(links.range()) {
        after.bytes[(start - links.base.0) as usize..][..page.len()].copy_from_slice(page);
    }
    let (steps, mut shortens) = (&mut { MOST_STEPS }, false);
    let mut parents = FxHashMap::<_, FxHashSet<_>>::default();
    for &(_, node, link) in &stores {
        parents.entry(node).or_default().extend([link, before.link(node)]);
    }
    for (thread, node, link) in stores.into_iter().filter(|&(_, node, link)| link != before.link(node)) {
        // Any small numbers may look like links. These are, if the thread has gone from the element to a parent.
        // Where an atomic has set the link, the parent may be any other element.
        let is_parent = |other: &u64| *other != node && (joined.contains(&node) || parents[&node].contains(other));
        let follows = loads.get(&thread).is_some_and(|read| read.contains(&node) && read.iter().any(is_parent));
        (follows && link < before.len() && link != node).then_some(())?;
        let top = before.climb(node, Some(link), steps)?;
        (top == link || joined.contains(&top)).then_some(())?;
        (after.climb(node, None, steps)? == after.climb(top, None, steps)?).then_some(())?;
        shortens = true;
    }
    shortens.then(|| {
        as_note(
            race,
            format!("threads follow links in {} while others shorten them", name(links)),
            "every store replaces a link by one further along the same path, so each path keeps its end",
            "nothing, if only the ends of the paths matter; otherwise write the new links to a second array",
        );
    })
}
