//! Reads a launch's footprints from what the sweep says of each page of cells.

use std::ops::Range;

use super::map::Shadow;
use crate::evidence::{ByteSet, Footprint, Footprints, each_lane};
use crate::gpu::layout::{MixedPage, PAGE, PLANES, UNIFORM};

/// The sets of a footprint, in the order of a cell's bits.
fn planes(footprint: &mut Footprint) -> [&mut ByteSet; PLANES] {
    let Footprint { read, written, updated, consumed, unread, signalled } = footprint;
    [read, written, updated, consumed, unread, signalled]
}

/// The runs of ones in a page's plane.
fn runs(plane: &[u32]) -> impl Iterator<Item = Range<u64>> {
    // A run starts or ends wherever a bit differs from the one before it.
    let before = [0].into_iter().chain(plane.iter().map(|word| word >> 31));
    let changes = plane.iter().zip(before).map(|(word, before)| word ^ (word << 1 | before));
    let mut edges = changes
        .zip((0..).step_by(32))
        .flat_map(|(changes, start): (_, u64)| each_lane(changes).map(move |bit| start + bit as u64));
    std::iter::from_fn(move || Some(edges.next()?..edges.next().unwrap_or(PAGE)))
}

pub fn read(shadows: &[Shadow], summaries: &[u8], mut mixed: Vec<MixedPage>) -> Footprints {
    mixed.sort_unstable_by_key(|page| page.page);
    let mut footprints = Footprints::new();
    for shadow in shadows {
        let Range { start, end } = shadow.pages;
        let summaries = &summaries[start as usize..end as usize];
        if summaries.iter().all(|&summary| summary == 0) {
            continue;
        }
        let mut planes = planes(footprints.entry(shadow.buffer).or_default());
        let mut page = 0;
        for alike in summaries.chunk_by(|a, b| a == b) {
            let bytes = shadow.bytes(page * PAGE..(page + alike.len() as u64) * PAGE);
            for (bit, plane) in planes.iter_mut().enumerate() {
                if alike[0] & UNIFORM != 0 && alike[0] >> bit & 1 == 1 {
                    plane.insert(bytes.clone());
                }
            }
            page += alike.len() as u64;
        }
        let before = |page: u64| mixed.partition_point(|each| u64::from(each.page) < page);
        for page in &mixed[before(start)..before(end)] {
            let first = (u64::from(page.page) - start) * PAGE;
            for (plane, bits) in planes.iter_mut().zip(&page.planes) {
                runs(bits).for_each(|cells| plane.insert(shadow.bytes(first + cells.start..first + cells.end)));
            }
        }
    }
    footprints
}
