//! Describes the instructions of one function that touch memory or synchronise.

use super::fates::{Fate, Fates};
use super::floats::{float_registers, is_number};
use super::flow::{At, Flow, Registers};
use super::idioms::Idioms;
use super::origins::{Origins, Variables};
use super::places::Places;
use super::value::Parameters;
use crate::evidence::{Action, Load, Order, Scope, Site, Space, WarpOp};
use crate::ptx::{Instruction, Operand, StateSpace, Type};

/// The widest access, which is also as many bytes as the masks of a [`Load`] can describe.
const WIDEST: u32 = 32;

/// The functions of the driver that a kernel can call without touching the program's memory.
const HARMLESS: [&str; 4] = ["vprintf", "malloc", "free", "__assertfail"];

struct Describer<'m, 'f> {
    flow: &'f Flow<'m>,
    entry: bool,
    origins: Origins<'m, 'f>,
    fates: Fates<'m, 'f>,
    idioms: Idioms<'m, 'f>,
    floats: Registers,
}

/// The sites of a function, each with its statement. No exit is yet past any barrier.
pub(super) fn describe<'m>(flow: &Flow<'m>, variables: &Variables<'m>, parameters: &Parameters<'m>) -> Vec<(At, Site)> {
    let places = Places::new(flow);
    let describer = Describer {
        flow,
        entry: matches!(parameters, Parameters::Arguments(_)),
        origins: Origins::new(flow, &places, variables, parameters),
        fates: Fates::new(flow),
        idioms: Idioms::new(flow, &places),
        floats: float_registers(flow),
    };
    flow.body.instructions().filter_map(|(at, instruction)| Some((at, describer.site(at, instruction)?))).collect()
}

/// Whether an instruction that is not a site touches memory, or waits for other threads, all the same.
pub(super) fn is_unseen(instruction: &Instruction) -> bool {
    match &*instruction.opcode {
        "prefetch" | "prefetchu" | "applypriority" | "createpolicy" | "txq" | "suq" | "fence" => false,
        "barrier" | "wgmma" | "tcgen05" => true,
        _ if instruction.space() == Some(StateSpace::Param) => false,
        _ => instruction.operands.iter().any(|each| matches!(each, Operand::Address { .. } | Operand::Texture(_))),
    }
}

/// Whether a function whose code is not in the module may touch the program's memory.
pub(super) fn is_unseen_function(name: &str) -> bool {
    !HARMLESS.contains(&name)
}

fn scope(instruction: &Instruction) -> Scope {
    if instruction.has("cta") { Scope::Block } else { Scope::Device }
}

impl<'m> Describer<'m, '_> {
    fn site(&self, at: At, instruction: &'m Instruction) -> Option<Site> {
        if matches!(&*instruction.opcode, "ld" | "ldu" | "st" | "atom" | "red") {
            return self.access(at, instruction);
        }
        let (action, stack) = (self.synchronisation(at, instruction)?, instruction.stack.clone());
        Some(Site { action, stack, space: None, size: 0, element: 0, float: false, origin: None })
    }

    fn synchronisation(&self, at: At, instruction: &Instruction) -> Option<Action> {
        Some(match &*instruction.opcode {
            // The forms with a proxy order a thread's own accesses, by different paths, to the same memory.
            "membar" | "fence" if instruction.modifiers.iter().any(|each| each.starts_with("proxy")) => return None,
            "membar" | "fence" => Action::Fence { scope: scope(instruction) },
            "bar" if instruction.has("warp") => Action::SyncWarp,
            "bar" | "barrier" if !instruction.has("cluster") => {
                let uncounted = if instruction.has("red") { 3 } else { 1 };
                Action::Barrier { counted: instruction.operands.len() > uncounted }
            }
            "shfl" => {
                let guarded = self.idioms.is_guarded(at, instruction);
                Action::Warp(WarpOp::Shuffle { down: instruction.has("down"), guarded })
            }
            "vote" | "match" | "redux" => Action::Warp(WarpOp::Collective),
            "ret" if !self.entry => return None,
            "ret" | "exit" => Action::Exit { past: Vec::new() },
            "trap" | "brkpt" => Action::Trap,
            _ => match instruction.call()?.target {
                Operand::Function(name) if &**name == "__assertfail" => Action::Assert,
                _ => return None,
            },
        })
    }

    fn access(&self, at: At, instruction: &'m Instruction) -> Option<Site> {
        let space = match instruction.space() {
            None => None,
            Some(StateSpace::Global | StateSpace::Const) => Some(Space::Global),
            Some(StateSpace::Shared) => Some(Space::Shared),
            Some(StateSpace::Local) => Some(Space::Local),
            Some(StateSpace::Param | StateSpace::Reg) => return None,
        };
        let ty = instruction.types().last()?;
        let size = ty.size() * instruction.vector();
        if size > WIDEST || instruction.has("async") || instruction.address().is_none() {
            return None;
        }
        let data = instruction.operands.iter().find(|operand| !matches!(operand, Operand::Address { .. }))?;
        let holds_float = |element: &Operand| {
            element.register().is_some_and(|each| each.ty.size() == ty.size() && self.floats.contains(&each.index))
        };
        Some(Site {
            action: self.access_action(at, instruction, ty, size as u8),
            stack: instruction.stack.clone(),
            space,
            size: size as u8,
            element: ty.size() as u8,
            float: is_number(ty) || data.elements().iter().any(holds_float),
            origin: self.origins.of(instruction),
        })
    }

    fn access_action(&self, at: At, instruction: &'m Instruction, ty: Type, size: u8) -> Action {
        let (order, scope) = (instruction.order(), scope(instruction));
        match &*instruction.opcode {
            "st" => Action::Store { order, scope, scatters: self.idioms.scatters(instruction) },
            "atom" | "red" => {
                let returns = self.flow.is_used(instruction);
                let order = if order == Order::Plain { Order::Unstated } else { order };
                Action::Atomic { order, scope, returns, replaces: !returns && instruction.has("exch") }
            }
            _ => {
                let Fate { computed, copied } = self.fates.of_load(at, instruction, ty);
                let (polls, peeks) = (self.idioms.polls(at, instruction), self.idioms.peeks(at, instruction, size));
                Action::Load { order, scope, fate: Load { computed, copied, polls, peeks } }
            }
        }
    }
}
