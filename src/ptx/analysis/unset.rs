//! Finds a use of a register that some path reaches before anything sets it: a variable with no starting value.
//!
//! The compiler also leaves registers unset on paths where they do not matter, so this is only a suspicion.

use super::flow::Flow;
use crate::evidence::Stack;
use crate::ptx::Statement;

/// The line of the first such use in a function.
pub(super) fn first_use(flow: &Flow<'_>) -> Option<Stack> {
    let statements = &flow.body.statements;
    // For each place where paths start or join, the registers that every path to it has set, a bit each.
    let mut set_at: Vec<Option<Vec<u64>>> = vec![None; statements.len()];
    *set_at.first_mut()? = Some(vec![0; flow.body.registers.len().div_ceil(64)]);
    let (mut pending, mut first) = (std::collections::BTreeSet::from([0]), None);
    while let Some(mut at) = pending.pop_first() {
        let mut set = set_at[at].clone()?;
        loop {
            if let Some(instruction) = flow.instruction(at) {
                if instruction.read().iter().any(|each| set[each.index as usize / 64] >> (each.index % 64) & 1 == 0) {
                    first = Some(first.map_or(at, |first: usize| first.min(at)));
                }
                instruction.written().iter().for_each(|each| set[each.index as usize / 64] |= 1 << (each.index % 64));
            }
            let is_join = |next: usize| matches!(statements[next], Statement::Label(_));
            for &next in flow.successors(at).iter().filter(|&&next| is_join(next)) {
                let known = &set_at[next];
                let joined =
                    known.as_ref().map_or(set.clone(), |known| known.iter().zip(&set).map(|(a, b)| a & b).collect());
                if known.as_ref() != Some(&joined) {
                    set_at[next] = Some(joined);
                    pending.insert(next);
                }
            }
            match flow.successors(at).iter().find(|&&next| !is_join(next)) {
                Some(&next) => at = next,
                None => break,
            }
        }
    }
    Some(flow.instruction(first?)?.stack.clone())
}
