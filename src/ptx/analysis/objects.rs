//! What a kernel's code shows of the C++ objects that it uses.

use super::flow::{At, Flow};
use super::places::Places;
use crate::ptx::{Instruction, Opcode, Operand, StateSpace};

/// The loads that lead to a virtual call: of an object's table pointer, and of the entry in that table.
/// What tells them from any table of functions is that the object is also passed to a call, as `this`.
pub(super) fn virtual_loads<'m>(flow: &Flow<'m>, places: &Places<'m>) -> Vec<At> {
    // The load that gives an operand its value, through moves and added constants.
    let load_of = |mut operand: &'m Operand| loop {
        let register = operand.register()?.index;
        let (at, writer) = flow.definition(register).and(flow.writers(register).next())?;
        match (&writer.opcode, writer.sources()) {
            (Opcode::Ld, _) => return writer.is_public().then_some((at, writer)),
            (Opcode::Mov | Opcode::Cvta, [source]) | (Opcode::Add, [source, Operand::Integer(_)])
                if source
                    .register()
                    .is_some_and(|source| flow.writers(source.index).all(|(before, _)| before < at)) =>
            {
                operand = source
            }
            _ => return None,
        }
    };
    let is_passed = |object: &'m Instruction| {
        let stores = flow
            .body
            .instructions()
            .filter(|(_, each)| each.opcode == Opcode::St && each.space() == Some(StateSpace::Param));
        let mut passed = stores.filter_map(|(_, store)| places.of(store.sources().last()?));
        passed.any(|place| Some(place) == places.address(object))
    };
    let loads = |call: &'m Instruction| {
        let (entry_at, entry) = load_of(call.call()?.target)?;
        let (table_at, table) = load_of(entry.address()?.0)?;
        is_passed(table).then_some([table_at, entry_at])
    };
    flow.body.instructions().filter_map(|(_, each)| loads(each)).flatten().collect()
}
