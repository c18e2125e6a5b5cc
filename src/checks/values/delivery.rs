//! A kernel's output as it reaches the host, and how a finding shows the history of one of its elements.

use super::chain::Chain;
use super::elements::stride;
use super::history::History;
use super::links;
use crate::checks::source::Sources;
use crate::checks::words::bare_name;
use crate::evidence::{Buffer, BufferId, Buffers, ByteSet, NumberType, Stack};
use crate::findings::Finding;

/// The most lines of a history that a finding points at, besides the one where the value arose.
const MOST_LINES: usize = 4;

/// What a finding may draw on.
pub(super) struct Context<'a> {
    pub history: &'a History,
    pub buffers: &'a Buffers,
    pub sources: &'a Sources,
    /// Whether any buffer may be written without being seen.
    pub is_blind: bool,
}

impl Context<'_> {
    /// Whether a buffer may have been written without being seen.
    pub fn is_lost(&self, buffer: BufferId) -> bool {
        self.is_blind || self.history.of(self.buffers[buffer].id).is_lost
    }
}

/// Bytes of a buffer that the host has copied, or can read where they lie.
pub(super) struct Delivery<'a> {
    pub buffer: &'a Buffer,
    pub ty: NumberType,
    pub bytes: ByteSet,
    pub copy: Option<&'a Stack>,
}

impl Delivery<'_> {
    pub fn elements(&self) -> u64 {
        self.bytes.len().div_ceil(self.ty.size())
    }

    /// An element that is unlikely to lie on the border of a picture or a grid.
    pub fn typical_offset(&self) -> Option<u64> {
        let extent = self.bytes.extent()?;
        let inside = extent.start + ((extent.end - extent.start) as f64 * 0.618) as u64;
        Some(self.bytes.find(inside..extent.end, true)? / self.ty.size() * self.ty.size())
    }

    /// How to ask for the history of the element that a chain starts from.
    pub fn why(&self, chain: &Chain) -> String {
        format!("add `--why '{}[{}]'`", bare_name(self.buffer), chain.offset / stride(self.buffer, self.ty))
    }

    /// Points at the copy.
    pub fn mark(&self, finding: Finding) -> Finding {
        finding.about(bare_name(self.buffer)).line(self.copy.and_then(|copy| copy.first()), "copied back here")
    }

    /// Points at the line of the link at `origin`, and then at those nearest to either end of the chain.
    pub fn illustrate(&self, finding: Finding, chain: &Chain, origin: usize) -> Finding {
        let links = &chain.links;
        // The whole step that the origin is part of is told.
        let step = (0..origin).rev().take_while(|&index| links[index].joins(&links[origin]));
        let first = step.last().unwrap_or(origin).min(links.len());
        let from_origin = links::steps(&links[first..]);
        let later = links::steps(&links[..first]);
        let ends = from_origin.first().into_iter().chain(from_origin.last()).chain(later.first());
        let steps = ends.chain(later.iter().rev()).filter(|step| step.location.is_some());
        let finding = steps.fold(finding, |finding, step| {
            let label = format!("{}: {}", step.what, step.value.as_deref().unwrap_or_default());
            if finding.locations.len() > MOST_LINES { finding } else { finding.line(step.location.as_ref(), label) }
        });
        let late = chain.launch.as_ref().filter(|past| past.number > 1 && chain.non_finite.is_some());
        let late = late.map(|past| format!("traced back to launch {} of `{}`", past.number, past.launch.kernel.name));
        self.mark(finding).notes(late)
    }
}
