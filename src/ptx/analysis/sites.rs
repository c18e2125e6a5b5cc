//! Describes the instructions of one function that touch memory or synchronise.

use super::floats::{float_registers, is_number};
use super::flow::{At, Flow, Registers};
use super::idioms::Idioms;
use super::looks::Looks;
use super::origins::Origins;
use super::places::Places;
use crate::evidence::{Action, Order, Scope, Site, Space, TextureKind, TextureOrigin, WarpOp};
use crate::ptx::{Builtin, Compound, Instruction, Modifier, Opcode, Operand, StateSpace, Type};

/// The bytes in the widest access that one thread can make.
const WIDEST: u32 = 32;

struct Describer<'m, 'f> {
    flow: &'f Flow<'m>,
    entry: bool,
    origins: &'f Origins<'m, 'f>,
    idioms: Idioms<'m, 'f>,
    looks: Looks<'m, 'f>,
    floats: Registers,
}

/// The sites of a function, each with its statement. No exit is yet past any barrier.
pub(super) fn describe<'m>(
    flow: &Flow<'m>,
    places: &Places<'m>,
    origins: &Origins<'m, '_>,
    entry: bool,
) -> Vec<(At, Site)> {
    let (idioms, floats) = (Idioms::new(flow, places), float_registers(flow));
    let describer = Describer { flow, entry, origins, idioms, looks: Looks::new(flow, places, origins), floats };
    let sites =
        |(at, each)| describer.site(at, each).into_iter().chain(describer.fetch(each)).map(move |site| (at, site));
    flow.body.instructions().flat_map(sites).collect()
}

fn scope(instruction: &Instruction) -> Scope {
    let named = |modifier| match modifier {
        Modifier::Cta => Some(Scope::Block),
        Modifier::Sys => Some(Scope::System),
        _ => None,
    };
    instruction.modifiers().find_map(named).unwrap_or(Scope::Device)
}

impl<'m> Describer<'m, '_> {
    fn site(&self, at: At, instruction: &'m Instruction) -> Option<Site> {
        if matches!(instruction.opcode, Opcode::Ld | Opcode::Ldu | Opcode::St | Opcode::Atom | Opcode::Red) {
            return self.access(at, instruction);
        } else if instruction.uses_mbarrier() {
            return self.mbarrier(instruction);
        }
        let (action, stack) = (self.synchronisation(at, instruction)?, instruction.stack.clone());
        Some(Site::plain(action, stack))
    }

    /// A texture fetch has a site for each size of texel. They are consecutive, and the first stands for the statement.
    fn fetch(&self, instruction: &Instruction) -> Vec<Site> {
        let Some(fetch) = instruction.fetch() else { return Vec::new() };
        let load = Action::Load { order: Order::Plain, scope: Scope::Device, polls: false, look: None };
        let site = |size: u8| Site {
            space: Some(Space::Global),
            size,
            element: size.min(4),
            origin: Some(self.origins.of_texture(TextureKind::Texture, fetch.handle, Some(size))),
            ..Site::plain(load.clone(), instruction.stack.clone())
        };
        TextureOrigin::TEXEL_SIZES.map(site).into()
    }

    /// An `mbarrier` is eight bytes of shared memory, through which arrivals release and waits acquire.
    fn mbarrier(&self, instruction: &'m Instruction) -> Option<Site> {
        if instruction.names_cluster_memory() || instruction.address().is_none() {
            return None;
        }
        let order = |usual| if instruction.order() == Order::Plain { usual } else { instruction.order() };
        let scope = Scope::Block;
        let update = |order| Action::Atomic { order, scope, returns: false, polls: false, replaces: false };
        let action = match instruction.modifiers().next()? {
            Modifier::Init => Action::Store { order: Order::Plain, scope },
            Modifier::TestWait | Modifier::TryWait => {
                Action::Load { order: order(Order::Acquire), scope, polls: true, look: None }
            }
            Modifier::Arrive | Modifier::ArriveDrop | Modifier::Async => update(order(Order::Release)),
            Modifier::ExpectTx | Modifier::CompleteTx => update(Order::Relaxed),
            _ => return None,
        };
        Some(Site {
            space: instruction.space().map(|_| Space::Shared),
            size: 8,
            element: 8,
            mbarrier: true,
            deferred: instruction.opcode == Opcode::Cp || instruction.part_of == Some(Compound::AsyncCopy),
            origin: self.origins.of(instruction),
            ..Site::plain(action, instruction.stack.clone())
        })
    }

    fn synchronisation(&self, at: At, instruction: &Instruction) -> Option<Action> {
        Some(match instruction.opcode {
            // The forms with a proxy order a thread's own accesses, by different paths, to the same memory.
            Opcode::Membar | Opcode::Fence if instruction.has(Modifier::Proxy) => return None,
            Opcode::Membar | Opcode::Fence => {
                Action::Fence { scope: scope(instruction), follows_wait: self.idioms.follows_wait(at) }
            }
            Opcode::Cp if !instruction.has(Modifier::Bulk) => {
                match (instruction.modifiers().nth(1)?, &instruction.operands[..]) {
                    (Modifier::CommitGroup, _) => Action::AwaitCopies { commits: true, all_but: None },
                    (Modifier::WaitAll, _) => Action::AwaitCopies { commits: true, all_but: Some(0) },
                    (Modifier::WaitGroup, &[Operand::Integer(count)]) => {
                        Action::AwaitCopies { commits: false, all_but: count.try_into().ok() }
                    }
                    _ => return None,
                }
            }
            Opcode::Bar if instruction.has(Modifier::Warp) => Action::SyncWarp,
            Opcode::Bar | Opcode::Barrier if !instruction.has(Modifier::Cluster) => {
                let uncounted = if instruction.has(Modifier::Red) { 3 } else { 1 };
                Action::Barrier { counted: instruction.operands.len() > uncounted }
            }
            Opcode::Shfl => {
                let guarded = self.idioms.is_guarded(at, instruction);
                Action::Warp(WarpOp::Shuffle { down: instruction.has(Modifier::Down), guarded })
            }
            Opcode::Vote | Opcode::Match | Opcode::Redux => Action::Warp(WarpOp::Collective),
            _ if instruction.needs_whole_warp() => Action::Warp(WarpOp::Matrix),
            Opcode::Ret if !self.entry => return None,
            Opcode::Ret | Opcode::Exit => Action::Exit { past: Vec::new() },
            Opcode::Trap | Opcode::Brkpt => Action::Trap,
            _ => match instruction.builtin()? {
                Builtin::AssertFail => Action::Assert,
                Builtin::Malloc => Action::Malloc,
                Builtin::Free => Action::Free,
                Builtin::Vprintf => return None,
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
        if size > WIDEST || instruction.has(Modifier::Async) || instruction.address().is_none() {
            return None;
        }
        let data = instruction.operands.iter().find(|operand| !matches!(operand, Operand::Address { .. }))?;
        let holds_float = |element: &Operand| {
            element.register().is_some_and(|each| each.ty.size() == ty.size() && self.floats.contains(&each.index))
        };
        let matrix = if let Some(Compound::Matrix(element)) = instruction.part_of { Some(element) } else { None };
        Some(Site {
            action: self.access_action(at, instruction, size as u8),
            stack: instruction.stack.clone(),
            space,
            size: size as u8,
            element: matrix.unwrap_or(ty).size() as u8,
            float: is_number(matrix.unwrap_or(ty))
                || matrix == Some(Type::Tf32)
                || data.elements().iter().any(holds_float),
            widened: size == 4 && instruction.opcode != Opcode::St && self.idioms.rounds_to_word(instruction),
            deferred: instruction.part_of == Some(Compound::AsyncCopy),
            by_warp: matrix.is_some(),
            mbarrier: false,
            syncs_grid: self.idioms.syncs_grid(instruction),
            ends_grid_phase: self.idioms.ends_grid_phase(at, instruction),
            origin: self.origins.of(instruction),
        })
    }

    fn access_action(&self, at: At, instruction: &'m Instruction, size: u8) -> Action {
        let (order, scope) = (instruction.order(), scope(instruction));
        match instruction.opcode {
            Opcode::St => Action::Store { order, scope },
            Opcode::Atom | Opcode::Red => {
                let returns = self.flow.is_used(instruction);
                let order = if order == Order::Plain { Order::Unstated } else { order };
                let polls = returns && self.idioms.spins(at, instruction);
                Action::Atomic { order, scope, returns, polls, replaces: !returns && instruction.has(Modifier::Exch) }
            }
            _ => {
                let (polls, look) = (self.idioms.polls(at, instruction), self.looks.of(at, instruction, size));
                Action::Load { order, scope, polls, look }
            }
        }
    }
}
