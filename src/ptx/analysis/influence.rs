//! Which statements depend on a value: those that compute with it, and those that run only if it says so.

use rustc_hash::FxHashSet;

use super::flow::{At, Flow};
use crate::ptx::{Instruction, Register};

pub(super) struct Influence<'m, 'f> {
    flow: &'f Flow<'m>,
    /// The immediate post-dominator of each statement: the first that every way out from it passes.
    /// The index after the last statement stands for the way out itself.
    joins: Vec<Option<At>>,
}

impl<'m, 'f> Influence<'m, 'f> {
    /// Finds post-dominators by the method of Cooper, Harvey and Kennedy.
    pub fn new(flow: &'f Flow<'m>) -> Self {
        let end = flow.body.statements.len();
        let leaves = |at: At| at + 1 == end || flow.instruction(at).is_some_and(Instruction::leaves);
        let exits: Vec<At> = (0..end).filter(|&at| leaves(at)).collect();
        let order = postorder(end, |at| if at == end { &exits } else { flow.predecessors(at) });
        let mut rank = vec![0; end + 1];
        order.iter().enumerate().for_each(|(index, &at)| rank[at] = index);

        let mut joins = vec![None; end + 1];
        joins[end] = Some(end);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &at in order.iter().rev().skip(1) {
                let nexts = flow.successors(at).iter().copied().chain(leaves(at).then_some(end));
                let join = nexts.filter(|&next| joins[next].is_some()).reduce(|mut a, mut b| {
                    while a != b {
                        let nearer = if rank[a] < rank[b] { &mut a } else { &mut b };
                        *nearer = joins[*nearer].unwrap_or(end);
                    }
                    a
                });
                changed |= std::mem::replace(&mut joins[at], join) != join;
            }
        }
        Self { flow, joins }
    }

    /// Whether a thread that is at `from` cannot leave the function without coming to `to`.
    pub fn leads_to(&self, from: At, to: At) -> bool {
        std::iter::successors(Some(from), |&at| self.joins[at].filter(|&join| join != at)).any(|at| at == to)
    }

    /// The statements whose operands, or whose running at all, depend on these registers.
    pub fn of(&self, sources: Vec<&'m Register>) -> FxHashSet<At> {
        let (mut influenced, mut controlled) = (FxHashSet::default(), FxHashSet::default());
        let (mut pending, mut seen) = (sources, FxHashSet::default());
        while let Some(register) = pending.pop() {
            if !seen.insert(register.index) {
                continue;
            }
            for (at, reader) in self.flow.readers(register.index) {
                let decides = self.flow.successors(at).len() > 1 || reader.leaves();
                let region = if decides && !controlled.contains(&at) { self.region(at) } else { FxHashSet::default() };
                for &each in region.iter().chain([&at]).filter(|&&each| influenced.insert(each)) {
                    pending.extend(self.flow.instruction(each).into_iter().flat_map(Instruction::written));
                }
                controlled.extend(region);
            }
        }
        influenced
    }

    /// The statements between a decision and the place where its ways meet again.
    fn region(&self, decision: At) -> FxHashSet<At> {
        let (mut region, mut pending) = (FxHashSet::default(), self.flow.successors(decision).to_vec());
        while let Some(at) = pending.pop() {
            if Some(at) != self.joins[decision] && region.insert(at) {
                pending.extend(self.flow.successors(at));
            }
        }
        region
    }
}

/// The nodes up to `root` that can be reached from it, each after all that were first reached through it.
fn postorder<'e>(root: At, edges: impl Fn(At) -> &'e [At]) -> Vec<At> {
    let (mut order, mut seen, mut path) = (Vec::new(), vec![false; root], vec![(root, edges(root).iter())]);
    while let Some((at, rest)) = path.last_mut() {
        match rest.find(|&&next| !std::mem::replace(&mut seen[next], true)) {
            Some(&next) => path.push((next, edges(next).iter())),
            None => {
                order.push(*at);
                path.pop();
            }
        }
    }
    order
}
