//! Turns a kernel's PTX into a [`Program`].
//!
//! An instruction that the simulator does not know becomes [`Op::Unsupported`], which matters only if
//! a thread reaches it.

mod access;
mod asynchronous;
mod control;
mod dataflow;
mod layout;
mod matrices;
mod operand;
mod textures;

use rustc_hash::FxHashMap;

use layout::Frame;

use super::alu::{self, Decoded, Unknown};
use super::code::{Condition, Function, Instruction, Op, Program, STACK_SLACK, SourceInstruction, SourceRegister};
use super::registers::{Reg, Row};
use crate::evidence::{Kernel, Location, Operation, SharedArray, Site, SiteId};
use crate::ptx::{self, Analysis, Body, Modifier, Name, Opcode, Statement, Type};
use crate::runtime::Stop;

/// The addresses of a module's functions, and of its variables in global and constant memory.
pub type Symbols = FxHashMap<Name, u64>;

/// Rows for the operands of one instruction that are not registers themselves.
const SCRATCH: std::ops::Range<u32> = Reg::RESERVED..Reg::RESERVED + 16;

/// Decodes a kernel and every function that it can call. With `follows`, the code records its dataflow.
pub fn decode(module: &ptx::Module, analysis: &Analysis, symbols: &Symbols, follows: bool) -> Result<Program, Stop> {
    let defined = analysis.functions.iter().filter_map(|reached| {
        let function = &module.functions[reached.function];
        Some((function, function.body.as_ref()?, &reached.sites))
    });
    let (shared, dynamic_shared) = layout::shared(&analysis.shared);
    let shows_stores = analysis.kernel.unseen.is_none() && !analysis.kernel.sites.iter().any(|site| site.deferred);
    let mut builder = Builder {
        kernel: &analysis.kernel,
        bases: &analysis.bases,
        quiet: shows_stores.then_some(analysis),
        symbols,
        shared,
        indices: defined.clone().enumerate().map(|(index, (function, ..))| (function.name.clone(), index)).collect(),
        code: Vec::new(),
        sources: Vec::new(),
        registers: vec![SourceRegister { reg: Reg::CARRY, live: None }],
        constants: Vec::new(),
        interned: FxHashMap::default(),
        rows: SCRATCH.end,
        operations: follows.then(Vec::new),
    };
    let functions = defined.map(|(function, body, sites)| builder.function(module, function, body, sites));
    let functions = functions.collect::<Result<_, _>>()?;
    let Builder { code, sources, registers, constants, rows, shared, operations, .. } = builder;
    let operations = operations.unwrap_or_default();
    Ok(Program {
        has_quiet_accesses: code.iter().any(|step| match &step.op {
            Op::Load(load) => load.is_quiet,
            Op::Atomic(atomic) => atomic.access.is_quiet,
            _ => false,
        }),
        code,
        sources,
        registers,
        functions,
        constants: constants.into(),
        rows,
        shared,
        dynamic_shared,
        operations,
    })
}

/// A program under construction.
struct Builder<'a> {
    kernel: &'a Kernel,
    bases: &'a FxHashMap<SiteId, ptx::BasePointer>,
    /// `None` if shared memory can be written by more than stores that happen at once.
    quiet: Option<&'a Analysis>,
    symbols: &'a Symbols,
    shared: Vec<SharedArray>,
    /// Each function's place in [`Program::functions`].
    indices: FxHashMap<Name, usize>,
    code: Vec<Instruction>,
    sources: Vec<SourceInstruction>,
    /// Those of a function are added once it has been decoded.
    registers: Vec<SourceRegister>,
    constants: Vec<Row>,
    interned: FxHashMap<[Row; 2], u32>,
    rows: u32,
    /// `None` unless the code is to record its dataflow.
    operations: Option<Vec<Operation>>,
}

/// The names of the function being decoded.
struct Scope<'a> {
    function: &'a ptx::Function,
    body: &'a Body,
    registers: Vec<Reg>,
    frame: Frame,
    /// Holds the frame's local address.
    frame_pointer: Reg,
    /// Each label's index among the statements.
    labels: FxHashMap<&'a str, u32>,
    /// See [`dataflow::math_lines`].
    math_lines: Vec<Location>,
}

/// Decodes one instruction.
struct Decoder<'a, 'b> {
    builder: &'a mut Builder<'b>,
    scope: &'a Scope<'a>,
    instruction: &'a ptx::Instruction,
    site: Option<SiteId>,
    scratch: u32,
}

impl Builder<'_> {
    fn function(
        &mut self,
        module: &ptx::Module,
        function: &ptx::Function,
        body: &Body,
        sites: &[Option<SiteId>],
    ) -> Result<Function, Stop> {
        let frame = Frame::new(function, body).ok_or_else(|| Stop::Unsupported {
            what: format!("more than {} KiB of local variables", super::facts::FRAME >> 10),
            at: body.location.clone(),
        })?;
        let (entry, first_row) = (self.code.len(), self.rows);
        let frame_pointer = if function.entry { self.constant(STACK_SLACK.into()) } else { Reg::at(first_row, true) };
        self.rows += 2;
        let labels = body.statements.iter().zip(0..).filter_map(|(statement, index)| match statement {
            Statement::Label(name) | Statement::Targets { name, .. } => Some((&**name, index)),
            _ => None,
        });
        let lives = layout::lives(body, |at| Some(&self.bases.get(&sites[at]?)?.register));
        let registers = layout::registers(body, &lives, &mut self.rows);
        let mut math_lines = Vec::new();
        if self.operations.is_some() {
            math_lines = dataflow::math_lines(module, body);
            self.follow_entry(frame_pointer, frame.slots_of(&function.parameters));
        }
        let scope = Scope { function, body, registers, frame, frame_pointer, labels: labels.collect(), math_lines };

        let mut starts = Vec::with_capacity(body.statements.len());
        for (statement, &site) in body.statements.iter().zip(sites) {
            starts.push(self.code.len() as u32);
            if let Statement::Instruction(instruction) = statement {
                Decoder { builder: self, scope: &scope, instruction, site, scratch: SCRATCH.start }.run();
            }
        }
        starts.push(self.code.len() as u32);
        self.registers.extend(scope.registers.iter().zip(lives).map(|(&reg, life)| SourceRegister {
            reg,
            live: life.map(|life| starts[life.start] + 1..starts[life.end]),
        }));
        self.code.push(Instruction { guard: None, site: None, op: if function.entry { Op::Exit } else { Op::Return } });
        // Until now, branches have named statements.
        for instruction in &mut self.code[entry..] {
            match &mut instruction.op {
                Op::Branch(target) => *target = starts[*target as usize],
                Op::Switch(_, targets) => targets.iter_mut().for_each(|target| *target = starts[*target as usize]),
                _ => {}
            }
        }

        let locals = body.variables.iter().filter(|variable| variable.space == ptx::StateSpace::Local);
        Ok(Function {
            name: function.name.clone(),
            stack_bytes: 0,
            least_stack_bytes: super::code::RETURN_ADDRESS + locals.map(|variable| variable.size() as u32).sum::<u32>(),
            address: self.symbols[&function.name],
            entry: entry as u32,
            rows: first_row..self.rows,
            frame: frame_pointer,
            frame_size: scope.frame.size,
            parameters: scope.frame.slots_of(&function.parameters),
            returns: scope.frame.slots_of(&function.returns),
        })
    }

    fn constant(&mut self, value: u64) -> Reg {
        self.constant_by_lane(|_| value)
    }

    fn constant_by_lane(&mut self, value: impl Fn(usize) -> u64) -> Reg {
        let rows = [0, 32].map(|shift| Row::from_fn(|lane| (value(lane) >> shift) as u32));
        let row = *self.interned.entry(rows).or_insert_with(|| {
            self.constants.extend(rows);
            self.constants.len() as u32 - 2
        });
        Reg { row, wide: true, constant: true }
    }
}

impl Decoder<'_, '_> {
    fn run(mut self) {
        let start = self.builder.code.len();
        if self.decode().is_ok() {
            self.add_source(start);
            if self.builder.operations.is_some() {
                // An instruction without a result has nothing to record.
                self.follow(start).ok();
            }
            return;
        }
        self.builder.code.truncate(start);
        let instruction = self.instruction;
        let what = match instruction.call().map(|call| call.target) {
            Some(ptx::Operand::Function(name)) => format!("a kernel's call of {}", ptx::source_name(name)),
            _ => format!("the instruction {}", instruction.mnemonic()),
        };
        self.emit(Op::Unsupported(Box::new(Stop::Unsupported { what, at: instruction.stack.first().cloned() })));
    }

    fn decode(&mut self) -> Decoded<()> {
        let instruction = self.instruction;
        if instruction.types().any(|ty| ty == Type::B128) {
            return Err(Unknown);
        }
        let op = match instruction.opcode {
            // Hints, and waits for work that is always done already.
            Opcode::Prefetch
            | Opcode::Prefetchu
            | Opcode::ApplyPriority
            | Opcode::Discard
            | Opcode::CreatePolicy
            | Opcode::PmEvent
            | Opcode::SetMaxNReg
            | Opcode::GridDepControl => return Ok(()),
            _ if instruction.needs_whole_warp() => self.matrix()?,
            Opcode::Mov => return self.mov(),
            Opcode::Ld | Opcode::Ldu => return self.load(),
            Opcode::Cp => return self.asynchronous_copy(),
            Opcode::Mbarrier => return self.mbarrier(),
            Opcode::St => self.store()?,
            Opcode::Atom | Opcode::Red => self.atomic()?,
            Opcode::Tex | Opcode::Tld4 => self.fetch()?,
            Opcode::Locate => self.locate()?,
            Opcode::Cvta | Opcode::IsSpaceP => self.convert_address()?,
            Opcode::Membar | Opcode::Fence => Op::Fence,
            Opcode::Bar | Opcode::Barrier if !instruction.has(Modifier::Warp) => self.barrier()?,
            Opcode::Bar | Opcode::Shfl | Opcode::Vote | Opcode::Match | Opcode::Redux | Opcode::Elect => {
                self.collective()?
            }
            Opcode::ActiveMask => {
                let target = self.target(self.operand(0)?)?;
                Op::Compute(Box::new(move |registers, lanes| registers.fill(target, lanes.into(), lanes)))
            }
            Opcode::NanoSleep => Op::Sleep(self.source(self.operand(0)?)?),
            Opcode::Bra | Opcode::Brx => self.branch()?,
            Opcode::Call => self.call()?,
            Opcode::Ret if !self.scope.function.entry => Op::Return,
            Opcode::Ret | Opcode::Exit => Op::Exit,
            Opcode::Trap | Opcode::Brkpt => Op::Trap,
            _ => Op::Compute(alu::decode(&mut self.operands()?)?),
        };
        self.emit(op);
        Ok(())
    }

    /// Notes which registers the steps from `start` on depend on.
    fn add_source(&mut self, start: usize) {
        const CARRY: u32 = 0;
        let (instruction, first) = (self.instruction, self.builder.registers.len() as u32);
        let is_collective =
            matches!(self.builder.code[start..].last(), Some(Instruction { op: Op::Collective(_), .. }));
        let [mut result, mut selectors, mut operands] = [const { Vec::new() }; 3];
        for (index, operand) in instruction.operands.iter().enumerate() {
            let list: &mut Vec<u32> = match operand {
                ptx::Operand::Address { .. } => &mut selectors,
                _ if is_collective && index + 1 == instruction.operands.len() => &mut selectors,
                _ if index == 0 => &mut result,
                _ => &mut operands,
            };
            operand.each_leaf(&mut |leaf| list.extend(leaf.register().map(|register| first + register.index)));
        }
        selectors.extend(instruction.guard.as_ref().map(|guard| first + guard.predicate.index));
        result.extend(instruction.has(Modifier::Cc).then_some(CARRY));
        operands.extend(matches!(instruction.opcode, Opcode::Addc | Opcode::Subc | Opcode::Madc).then_some(CARRY));
        let (steps, line) = (start as u32..self.builder.code.len() as u32, instruction.stack.first().cloned());
        self.builder.sources.push(SourceInstruction { steps, result, selectors, operands, line });
    }

    fn site(&self) -> Option<&Site> {
        self.site.map(|site| self.builder.kernel.site(site))
    }

    /// Adds a step of the instruction, under its guard.
    fn emit(&mut self, op: Op) {
        let guard = self.instruction.guard.as_ref().map(|guard| Condition {
            predicate: self.scope.registers[guard.predicate.index as usize],
            negated: guard.negated,
        });
        self.builder.code.push(Instruction { guard, site: self.site, op });
    }
}
