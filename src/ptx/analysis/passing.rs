//! Follows pointers from a kernel into the functions that it calls.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::calls::Calls;
use super::flow::Flow;
use super::origins::{Origins, Variables};
use super::places::Places;
use super::value::{Parameters, Passed};
use crate::ptx::{Module, Operand};

/// What the parameters hold in each function with a body that `kernel` can reach: whatever all its callers agree on.
pub(super) fn parameters_by_function<'m>(
    module: &'m Module,
    calls: &Calls<'m>,
    variables: &Variables<'m>,
    kernel: usize,
    arguments: Parameters<'m>,
) -> FxHashMap<usize, Parameters<'m>> {
    let mut known = FxHashMap::from_iter([(kernel, arguments)]);
    let mut pending = VecDeque::from([kernel]);
    while let Some(caller) = pending.pop_front() {
        for (callee, passed) in calls_made(module, calls, variables, caller, &known[&caller]) {
            let changed = match known.get_mut(&callee) {
                Some(parameters) => parameters.admit(&passed),
                None => known.insert(callee, Parameters::Passed(passed)).is_none(),
            };
            if changed && !pending.contains(&callee) {
                pending.push_back(callee);
            }
        }
    }
    known
}

/// Each function with a body that `caller` calls, with what it passes at that call.
fn calls_made<'m>(
    module: &'m Module,
    calls: &Calls<'m>,
    variables: &Variables<'m>,
    caller: usize,
    parameters: &Parameters<'m>,
) -> Vec<(usize, Passed<'m>)> {
    let Some(body) = &module.functions[caller].body else { return Vec::new() };
    let mut made = Vec::new();
    for (_, instruction) in body.instructions() {
        let callees = calls.targets(instruction).iter().filter(|&&callee| module.functions[callee].body.is_some());
        made.extend(callees.filter_map(|&callee| Some((callee, instruction.call()?.arguments))));
    }
    if made.is_empty() {
        return Vec::new();
    }
    let flow = Flow::new(body);
    let places = Places::new(&flow);
    let stored = Origins::new(&flow, &places, variables, parameters).stored_arguments();
    let passed = |(callee, arguments): (usize, &[Operand])| {
        let mut passed = Passed::default();
        for (formal, argument) in module.functions[callee].parameters.iter().zip(arguments) {
            let Operand::Variable(name) = argument else { continue };
            let words = stored.get(&**name).into_iter().flatten();
            passed.extend(words.map(|(&offset, value)| ((&*formal.name, offset), value.clone())));
        }
        (callee, passed)
    };
    made.into_iter().map(passed).collect()
}
