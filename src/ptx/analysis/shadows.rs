//! Gives a [base](super::bases) to an address for which no register of the code holds one, as in
//! `*(flag ? &a[i] : &b[i])`. Each pointer on the way to it gets a *shadow*: a new register that is copied and chosen
//! just as the pointer is, but has nothing added to it.

use std::collections::BTreeMap;

use super::bases::{BasePointer, Lineage};
use super::flow::{At, Flow};
use super::origins::Origins;
use super::places::Places;
use super::value::{Parameters, Passed};
use crate::evidence::Stack;
use crate::ptx::writer::Writer;
use crate::ptx::{Body, Function, Instruction, Opcode, Operand, Register, StateSpace, Statement, Variable};

/// What a body needs.
#[derive(Default)]
struct Plan {
    /// The address registers, each with its base's inset.
    addresses: BTreeMap<u32, u64>,
    /// The instructions that lead to those, each with the operand that it takes a pointer from.
    steps: BTreeMap<At, Operand>,
}

/// `variables` are the module's.
pub(in crate::ptx) fn add_shadows(function: &Function, body: &mut Body, variables: &[Variable]) {
    let Plan { addresses, steps } = plan(function, body, variables);
    if addresses.is_empty() {
        return;
    }
    let written = std::mem::take(&mut body.statements);
    let step = |at: At| match &written[at] {
        Statement::Instruction(step) => Some((step, steps.get(&at)?, step.destination()?.register()?)),
        _ => None,
    };
    let (mut shadows, mut writer) = (BTreeMap::<u32, Register>::new(), Writer { body, stack: &Stack::default() });
    for (_, _, result) in steps.keys().filter_map(|&at| step(at)) {
        shadows.entry(result.index).or_insert_with(|| writer.register(result.ty));
    }
    let shadow = |operand: &Operand| match operand.register().and_then(|register| shadows.get(&register.index)) {
        Some(shadow) => Operand::Register(shadow.clone()),
        None => operand.clone(),
    };
    for (at, statement) in written.iter().enumerate() {
        if let Some((step, pointer, result)) = step(at) {
            let copy = match step.opcode {
                Opcode::Mov | Opcode::Cvta | Opcode::Selp => step.clone(),
                _ => writer.instruction(&format!("mov.b{}", 8 * result.ty.size()), &[&step.operands[0], pointer]),
            };
            let operands = copy.operands.iter().map(shadow).collect();
            writer.push(Instruction { operands, opcode: copy.opcode, suffixes: copy.suffixes, ..step.clone() });
        }
        writer.body.statements.push(statement.clone());
    }
    let base = |(address, inset)| Some((address, BasePointer { register: shadows.get(&address)?.clone(), inset }));
    body.shadows = addresses.into_iter().filter_map(base).collect();
    body.as_written.get_or_insert(written);
}

fn plan(function: &Function, body: &Body, variables: &[Variable]) -> Plan {
    let is_users_access = |each: &Instruction| {
        matches!(each.opcode, Opcode::Ld | Opcode::Ldu | Opcode::St | Opcode::Atom | Opcode::Red)
            && (each.is_public() || each.space() == Some(StateSpace::Const))
            && !(body.library && each.stack.is_empty())
    };
    let (accesses, mut plan) =
        (Vec::from_iter(body.instructions().filter(|(_, each)| is_users_access(each))), Plan::default());
    if accesses.is_empty() {
        return plan;
    }
    let (flow, variables) = (Flow::new(body), variables.iter().map(|each| (&*each.name, each)).collect());
    let parameters = if function.entry { super::arguments(function) } else { Parameters::Passed(Passed::default()) };
    let places = Places::new(&flow);
    let origins = Origins::new(&flow, &places, &variables, &parameters);
    for (at, access) in accesses.into_iter().filter(|(_, access)| origins.of(access).is_none()) {
        if let Some(address) = access.address().and_then(|(address, _)| address.register())
            && !plan.addresses.contains_key(&address.index)
            && let Some(lineage) = Lineage::of(&flow, &origins, address)
            && !lineage.steps.is_empty()
            && lineage.base(&flow, at).is_none()
        {
            plan.addresses.insert(address.index, lineage.inset());
            plan.steps.extend(lineage.steps.iter().map(|step| (step.at, step.from.clone())));
        }
    }
    plan
}
