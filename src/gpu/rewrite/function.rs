//! Copies one function, with calls of the hooks around its sites.

use std::collections::BTreeSet;
use std::fmt::Display;

use super::copier::{FunctionCopier, SITE, TwinBuilder, emit};
use crate::evidence::{Action, Site, SiteId, WarpOp};
use crate::gpu::layout::Code;
use crate::ptx::{
    Body, Builtin, Function, Instruction, Modifier, Opcode, Operand, Reached, RolledBody, RolledSites, ScalarRegister,
    Special, Statement,
};

/// The registers that added code may use within one site: its number, an address, two words of data, a verdict,
/// and temporaries of each width. `%pitfalls_allowed` holds until part of a matrix is suppressed.
const REGISTERS: &str = ".reg .b64 %pitfalls_a, %pitfalls_low, %pitfalls_high, %pitfalls_t; \
    .reg .b32 %pitfalls_site, %pitfalls_v, %pitfalls_w; .reg .b16 %pitfalls_h; .reg .pred %pitfalls_p, %pitfalls_allowed; \
    mov.pred %pitfalls_allowed, 1;";

/// One of the added registers, as an operand.
fn added(name: &str) -> Operand {
    Operand::Special(Special::Unknown(name.into()))
}

impl FunctionCopier<'_, '_> {
    /// `None` for a function that is only declared.
    pub fn copy(twin: &mut TwinBuilder<'_>, reached: &Reached) -> Option<Function> {
        let function = &twin.module.functions[reached.function];
        let RolledBody { body, sites } = &RolledBody::new(function, twin.analysis, reached)?;
        let (name, kernel) = (twin.names[&function.name].clone(), &twin.analysis.kernel);
        let statements = vec![Statement::Verbatim(REGISTERS.into())];
        let mut copier = FunctionCopier {
            twin,
            body,
            statements,
            borrowed: BTreeSet::new(),
            malloc: None,
            matrix: None,
            has_checked_warp: false,
        };
        for (at, statement) in body.statements.iter().enumerate() {
            let Statement::Instruction(instruction) = statement else {
                copier.has_checked_warp = false;
                copier.statements.push(statement.clone());
                continue;
            };
            let site = sites.get(&at).map(|ids| (ids, kernel.site(ids.last)));
            let instruction = copier.borrow(instruction, site.map(|(_, site)| site));
            match site {
                Some((ids, site)) => copier.site(&instruction, ids, site),
                None => copier.other(&instruction),
            }
            copier.has_checked_warp &=
                !matches!(instruction.opcode, Opcode::Bra | Opcode::Brx | Opcode::Call | Opcode::Ret | Opcode::Exit);
        }
        copier.declare_borrowed();
        Some(Function {
            name,
            linkage: function.linkage.filter(|_| function.entry),
            entry: function.entry,
            returns: function.returns.clone(),
            parameters: function.parameters.clone(),
            directives: function.directives.clone(),
            body: Some(Body {
                registers: body.registers.clone(),
                variables: body.variables.clone(),
                statements: copier.statements,
                ..Body::default()
            }),
        })
    }

    fn site(&mut self, instruction: &Instruction, ids: &RolledSites, site: &Site) {
        match &ids.counter {
            Some(round) => emit!(self, "mad.lo.s32 {SITE}, {}, {}, {};", round.name, ids.step, ids.last.0),
            None => emit!(self, "mov.u32 {SITE}, {};", ids.last.0),
        }
        if let Some(fetch) = instruction.fetch() {
            return self.fetch(instruction, &fetch, ids);
        }
        match &site.action {
            _ if site.by_warp => self.matrix_piece(instruction, ids, site),
            Action::Warp(WarpOp::Matrix) => {
                self.has_checked_warp &= instruction.guard.is_none();
                self.under_guard(instruction, Self::matrix);
                self.has_checked_warp = instruction.guard.is_none();
            }
            Action::Load { .. } | Action::Store { .. } | Action::Atomic { .. } => self.access(instruction, ids, site),
            Action::Malloc => self.malloc(instruction, ids.last),
            Action::Free => self.free(instruction, ids.last),
            Action::Assert => self.assertion(instruction, ids.last),
            Action::Trap => self.after_hook(instruction, "abort", &[&SITE]),
            Action::Exit { .. } if self.twin.has_cells && !(self.twin.may_race && self.twin.meets) => {
                self.after_hook(instruction, "release", &[]);
            }
            // NVIDIA's own kernels are trusted to synchronise.
            _ if !self.twin.may_race => self.keep(instruction),
            Action::Warp(_) if self.twin.analysis.kernel.library => self.keep(instruction),
            Action::Exit { .. } if !self.twin.meets => self.keep(instruction),
            Action::Exit { past } => {
                self.after_hook(instruction, "exit", &[&SITE, &u8::from(!past.is_empty())]);
            }
            &Action::AwaitCopies { commits, all_but } if self.twin.analysis.kernel.follows_copies() => {
                self.under_guard(instruction, |this, instruction| {
                    this.call("await", &[&u8::from(commits), &all_but.map_or(-1, i64::from)]);
                    this.after_hook(instruction, "order", &[&SITE, &(Code::Fence as u8), &0]);
                });
            }
            Action::Fence { .. } | Action::AwaitCopies { .. } => {
                self.after_hook(instruction, "order", &[&SITE, &(Code::Fence as u8), &0]);
            }
            Action::Barrier { counted: false } => self.under_guard(instruction, |this, barrier| {
                this.call("barrier", &[&SITE]);
                this.keep(barrier);
                this.call("passed", &[&SITE, &"%pitfalls_v"]);
            }),
            Action::Barrier { counted: true } => self.under_guard(instruction, Self::counted),
            Action::SyncWarp | Action::Warp(_) => self.under_guard(instruction, Self::warp),
        }
    }

    fn after_hook(&mut self, instruction: &Instruction, hook: &str, arguments: &[&dyn Display]) {
        self.under_guard(instruction, |this, instruction| {
            this.call(hook, arguments);
            this.keep(instruction);
        });
    }

    fn counted(&mut self, barrier: &Instruction) {
        emit!(self, "mov.b32 %pitfalls_v, {};", barrier.operands[usize::from(barrier.has(Modifier::Red))]);
        self.call("order", &[&SITE, &(Code::Arrive as u8), &"%pitfalls_v"]);
        self.keep(barrier);
        if !barrier.has(Modifier::Arrive) {
            self.call("order", &[&SITE, &(Code::Depart as u8), &"%pitfalls_v"]);
        }
    }

    /// The member mask is the last operand of every warp operation.
    fn warp(&mut self, operation: &Instruction) {
        let mut operation = operation.clone();
        // In the order of the hooks' `Pattern`, which starts with reading no other lane.
        let pattern = [Modifier::Up, Modifier::Down, Modifier::Bfly, Modifier::Idx, Modifier::Warp]
            .into_iter()
            .position(|each| operation.has(each));
        let pattern = pattern.map_or(0, |index| index + 1);
        let (operand, bounds) = match &operation.operands[..] {
            [_, _, operand, bounds, _] => (operand.clone(), bounds.clone()),
            _ => (Operand::Integer(0), Operand::Integer(0)),
        };
        if let Some(mask) = operation.operands.last_mut() {
            self.call("warp", &[&SITE, &pattern, mask, &operand, &bounds]);
            *mask = added("%pitfalls_v");
        }
        self.keep(&operation);
    }

    /// Nothing may come between a call and the stores of its arguments, so the hook takes its place.
    fn assertion(&mut self, call: &Instruction, SiteId(site): SiteId) {
        let mut arguments = call.call().map(|call| call.arguments.to_vec()).unwrap_or_default();
        arguments.push(Operand::Variable("pitfalls_site".into()));
        let operands = vec![Operand::Function("pitfalls_assert".into()), Operand::List(arguments)];
        let call = Instruction { operands, ..call.clone() };
        emit!(self, "{{ .param .b32 pitfalls_site; st.param.b32 [pitfalls_site], {site}; {call} }}");
    }

    /// Copies an instruction that is not a site.
    fn other(&mut self, instruction: &Instruction) {
        if let Some(locate) = instruction.locate() {
            return self.locate(&locate);
        }
        let mut copy = instruction.clone();
        if instruction.call().is_some() {
            let target = usize::from(matches!(copy.operands[0], Operand::List(_)));
            copy.operands[target] = self.callee(&instruction.operands[target]);
        }
        let size = Operand::Special(Special::Scalar(ScalarRegister::DynamicSmemSize));
        for operand in copy.operands.iter_mut().filter(|each| **each == size) {
            self.call("dynamic_shared", &[]);
            *operand = added("%pitfalls_v");
        }
        self.statements.push(Statement::Instruction(copy));
        self.after_result(instruction);
    }

    /// What the twin calls where the original calls `target`.
    fn callee(&mut self, target: &Operand) -> Operand {
        match target {
            Operand::Function(name) if Builtin::named(name) == Some(Builtin::Vprintf) => {
                Operand::Function("pitfalls_printf".into())
            }
            Operand::Function(name) => Operand::Function(self.twin.names.get(name).unwrap_or(name).clone()),
            // Pointers in memory stay those of the originals, which untouched kernels will call too.
            pointer => {
                emit!(self, "mov.u64 %pitfalls_a, {pointer};");
                for original in &self.twin.pointed_at {
                    let copy = &self.twin.names[original];
                    emit!(self, "mov.u64 %pitfalls_t, {original}; setp.eq.u64 %pitfalls_p, %pitfalls_t, {pointer};");
                    emit!(
                        self,
                        "mov.u64 %pitfalls_t, {copy}; selp.u64 %pitfalls_a, %pitfalls_t, %pitfalls_a, %pitfalls_p;"
                    );
                }
                added("%pitfalls_a")
            }
        }
    }
}
