//! Tells which registers hold floating-point numbers. Loads and stores often name only a width.

use super::flow::{Flow, Registers};
use super::roles::registers;
use crate::ptx::{Instruction, Opcode, Operand, Register, Type};

/// Whether a value of this type is one floating-point number.
pub(super) fn is_number(ty: Type) -> bool {
    ty.is_float() && !matches!(ty, Type::F16x2 | Type::Bf16x2)
}

/// The registers between which an instruction moves a whole value unchanged.
fn moved(instruction: &Instruction) -> Vec<&Register> {
    let values = match instruction.opcode {
        Opcode::Mov | Opcode::Shfl => 2,
        Opcode::Selp => 3,
        _ => 0,
    };
    let operands = instruction.operands.iter().take(values);
    if operands.clone().any(|operand| matches!(operand, Operand::Vector(_))) {
        return Vec::new();
    }
    registers(operands).into_iter().filter(|register| register.ty != Type::Pred).collect()
}

pub(super) fn float_registers(flow: &Flow<'_>) -> Registers {
    let mut pending: Vec<&Register> = Vec::new();
    for (_, instruction) in flow.body.instructions() {
        let typed = [
            (instruction.types().next(), instruction.destination().map_or(&[][..], std::slice::from_ref)),
            (instruction.types().last(), instruction.sources()),
        ];
        for (ty, operands) in typed {
            let Some(ty) = ty.filter(|&ty| is_number(ty)) else { continue };
            let values =
                operands.iter().filter(|operand| !matches!(operand, Operand::Address { .. } | Operand::Texture(_)));
            pending.extend(registers(values).into_iter().filter(|register| register.ty.size() == ty.size()));
        }
    }
    let mut floats = Registers::default();
    while let Some(register) = pending.pop() {
        if floats.insert(register.index) {
            for (_, instruction) in flow.writers(register.index).chain(flow.readers(register.index)) {
                pending
                    .extend(Some(moved(instruction)).filter(|moved| moved.contains(&register)).into_iter().flatten());
            }
        }
    }
    floats
}
