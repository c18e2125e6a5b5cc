//! Operands, and `mov`.

use super::{Decoder, SCRATCH};
use crate::evidence::each_lane;
use crate::ptx::{Name, Operand, ScalarRegister, Special, Type, VectorRegister};
use crate::sim::alu::{self, Decoded, Operands, Unknown, Value};
use crate::sim::code::{Condition, LaunchValue, Op};
use crate::sim::facts;
use crate::sim::registers::Reg;

/// Where a special register's value comes from.
enum Source {
    Constant(Reg),
    Launch(LaunchValue),
}

impl<'a> Decoder<'a, '_> {
    pub(super) fn operand(&self, index: usize) -> Decoded<&'a Operand> {
        self.instruction.operands.get(index).ok_or(Unknown)
    }

    /// The operands of an instruction whose first is its result and whose others are sources.
    pub(super) fn operands(&mut self) -> Decoded<Operands<'a>> {
        let targets = self.targets(self.operand(0)?)?;
        let sources = self.sources(&self.instruction.operands[1..])?;
        Ok(Operands { instruction: self.instruction, targets, sources })
    }

    pub(super) fn target(&self, operand: &Operand) -> Decoded<Reg> {
        match operand {
            Operand::Register(register) => Ok(self.scope.registers[register.index as usize]),
            Operand::Sink => Ok(Reg::SINK),
            _ => Err(Unknown),
        }
    }

    /// The registers of a pair or a vector, or a single one.
    pub(super) fn targets(&self, operand: &Operand) -> Decoded<Vec<Reg>> {
        match operand {
            Operand::Pair(first, second) => Ok(vec![self.target(first)?, self.target(second)?]),
            _ => operand.elements().iter().map(|element| self.target(element)).collect(),
        }
    }

    pub(super) fn sources(&mut self, operands: &[Operand]) -> Decoded<Vec<Reg>> {
        operands.iter().map(|operand| self.source(operand)).collect()
    }

    /// A register that holds an operand's value, after any steps that this adds.
    pub(super) fn source(&mut self, operand: &Operand) -> Decoded<Reg> {
        let ty = self.instruction.types().last();
        let bits = match *operand {
            Operand::Register(_) => return self.target(operand),
            Operand::Integer(number) => number as u64,
            Operand::F32(bits) if ty == Some(Type::F64) => f64::from(f32::from_bits(bits)).to_bits(),
            Operand::F32(bits) => bits.into(),
            Operand::F64(bits) if ty == Some(Type::F32) => (f64::from_bits(bits) as f32).to_register(),
            Operand::F64(bits) => bits,
            Operand::Not(_) => {
                let predicate = self.condition(operand)?.predicate;
                return self.derive(predicate, |holds: bool| !holds);
            }
            Operand::Special(ref name) => match self.special(name)? {
                Source::Constant(reg) => return Ok(reg),
                Source::Launch(special) => {
                    let reg = self.scratch(true)?;
                    self.emit(Op::Read(reg, special));
                    return Ok(reg);
                }
            },
            Operand::Sum { ref base, offset } => return self.sum(base, offset),
            _ => return self.sum(operand, 0),
        };
        Ok(self.builder.constant(bits))
    }

    pub(super) fn condition(&mut self, operand: &Operand) -> Decoded<Condition> {
        Ok(match operand {
            Operand::Not(register) => {
                Condition { predicate: self.scope.registers[register.index as usize], negated: true }
            }
            _ => Condition { predicate: self.source(operand)?, negated: false },
        })
    }

    /// The value of a name or a register, as a register and what to add to it.
    pub(super) fn place(&mut self, operand: &Operand) -> Decoded<(Reg, i64)> {
        let (Operand::Variable(name) | Operand::Parameter(name) | Operand::Function(name)) = operand else {
            return match operand {
                Operand::Register(_) | Operand::Integer(_) => Ok((self.source(operand)?, 0)),
                _ => Err(Unknown),
            };
        };
        if let Some(slot) = self.scope.frame.slots.get(name) {
            return Ok((self.scope.frame_pointer, slot.start.into()));
        }
        let shared = || self.builder.shared.iter().find(|array| array.symbol == *name).map(|array| array.start);
        let address = self.argument(name).map(u64::from).or_else(shared);
        let address = address.or_else(|| self.builder.symbols.get(name).copied()).ok_or(Unknown)?;
        Ok((self.builder.constant(0), address as i64))
    }

    /// The offset of one of the kernel's parameters.
    pub(super) fn argument(&self, name: &Name) -> Option<u32> {
        let function = self.scope.function;
        let index = function.parameters.iter().position(|parameter| function.entry && parameter.name == *name)?;
        Some(self.builder.kernel.parameters[index].offset)
    }

    pub(super) fn scratch(&mut self, wide: bool) -> Decoded<Reg> {
        self.scratch += 2;
        if self.scratch <= SCRATCH.end { Ok(Reg::at(self.scratch - 2, wide)) } else { Err(Unknown) }
    }

    pub(super) fn mov(&mut self) -> Decoded<()> {
        let targets = self.targets(self.operand(0)?)?;
        if let (&[target], Operand::Special(name)) = (&targets[..], self.operand(1)?)
            && let Source::Launch(special) = self.special(name)?
        {
            self.emit(Op::Read(target, special));
            return Ok(());
        }
        let sources = self.sources(self.operand(1)?.elements())?;
        let bits = 8 * self.instruction.types().next().ok_or(Unknown)?.size();
        let halves = |whole: Reg| vec![Reg { wide: false, ..whole }, whole.high()];
        let (targets, sources) = match (&targets[..], &sources[..]) {
            (&[whole], [_, _]) if whole.wide => (halves(whole), sources),
            ([_, _], &[whole]) if bits == 64 && whole.wide => (targets, halves(whole)),
            _ => (targets, sources),
        };
        if targets.len() != sources.len() {
            self.repack(targets, sources, bits);
            return Ok(());
        }
        for (target, source) in targets.into_iter().zip(sources).filter(|&(target, _)| target != Reg::SINK) {
            self.emit(Op::Compute(alu::copy(Reg { wide: target.wide && source.wide, ..target }, source)));
        }
        Ok(())
    }

    /// Joins the sources into a number of so many bits, and splits that among the targets.
    fn repack(&mut self, targets: Vec<Reg>, sources: Vec<Reg>, bits: u32) {
        let [target_bits, source_bits] = [&targets, &sources].map(|parts| bits / parts.len().max(1) as u32);
        let kept = u64::MAX.unbounded_shr(64 - source_bits.min(64));
        self.emit(Op::Compute(Box::new(move |registers, lanes| {
            for lane in each_lane(lanes) {
                let parts = sources.iter().rev().map(|&source| registers.get(source, lane) & kept);
                let whole = parts.fold(0, |whole: u64, part| whole.unbounded_shl(source_bits) | part);
                for (&target, index) in targets.iter().zip(0..) {
                    registers.set(target, lane, whole >> (index * target_bits));
                }
            }
        })));
    }

    fn sum(&mut self, base: &Operand, offset: i64) -> Decoded<Reg> {
        let (base, start) = self.place(base)?;
        let offset = start.wrapping_add(offset) as u64;
        if base == self.builder.constant(0) {
            Ok(self.builder.constant(offset))
        } else if base.wide {
            self.derive(base, move |base: u64| base.wrapping_add(offset))
        } else {
            self.derive(base, move |base: u32| base.wrapping_add(offset as u32))
        }
    }

    /// Adds a step that computes a value from a register.
    fn derive<T: Value>(&mut self, from: Reg, f: impl Fn(T) -> T + Copy + Send + Sync + 'static) -> Decoded<Reg> {
        let reg = self.scratch(T::WIDE)?;
        let operands = Operands { instruction: self.instruction, targets: vec![reg], sources: vec![from] };
        self.emit(Op::Compute(operands.unary(f)?));
        Ok(reg)
    }

    fn special(&mut self, special: &Special) -> Decoded<Source> {
        use {ScalarRegister as Scalar, VectorRegister as Vector};
        let mut constant = |value: &dyn Fn(usize) -> u64| Ok(Source::Constant(self.builder.constant_by_lane(value)));
        Ok(Source::Launch(match *special {
            Special::Vector(register, axis) => match (register, axis.unwrap_or(0)) {
                (Vector::Tid, axis) => LaunchValue::Thread(axis),
                (Vector::Ntid, axis) => LaunchValue::BlockSize(axis),
                // Each block is a cluster of its own.
                (Vector::Ctaid | Vector::Clusterid, axis) => LaunchValue::Block(axis),
                (Vector::Nctaid | Vector::Nclusterid, axis) => LaunchValue::GridSize(axis),
                (Vector::ClusterCtaid, _) => return constant(&|_| 0),
                (Vector::ClusterNctaid, _) => return constant(&|_| 1),
            },
            Special::Scalar(register) => match register {
                Scalar::Warpid => LaunchValue::Warp,
                Scalar::Smid => LaunchValue::Multiprocessor,
                Scalar::DynamicSmemSize => LaunchValue::DynamicShared,
                Scalar::TotalSmemSize | Scalar::AggrSmemSize => LaunchValue::TotalShared,
                Scalar::Clock | Scalar::Clock64 | Scalar::Globaltimer | Scalar::GlobaltimerLo => LaunchValue::Clock(0),
                Scalar::ClockHi | Scalar::GlobaltimerHi => LaunchValue::Clock(32),
                Scalar::Laneid => return constant(&|lane| lane as u64),
                Scalar::LanemaskEq => return constant(&|lane| 1 << lane),
                Scalar::LanemaskLt => return constant(&|lane| (1 << lane) - 1),
                Scalar::LanemaskLe => return constant(&|lane| (2 << lane) - 1),
                Scalar::LanemaskGe => return constant(&|lane| u64::MAX << lane),
                Scalar::LanemaskGt => return constant(&|lane| u64::MAX << 1 << lane),
                Scalar::Nwarpid => LaunchValue::WarpsPerMultiprocessor,
                Scalar::Nsmid => LaunchValue::Multiprocessors,
                Scalar::Gridid | Scalar::ClusterNctarank => return constant(&|_| 1),
                Scalar::ReservedSmemOffsetEnd | Scalar::ReservedSmemOffsetCap => {
                    return constant(&|_| facts::SHARED_RESERVED);
                }
                Scalar::ClusterCtarank
                | Scalar::IsExplicitCluster
                | Scalar::ReservedSmemOffsetBegin
                | Scalar::ReservedSmemOffset0
                | Scalar::ReservedSmemOffset1 => return constant(&|_| 0),
            },
            Special::Environment(1) => LaunchValue::Workspace(32),
            Special::Environment(2) => LaunchValue::Workspace(0),
            Special::Environment(_) => return constant(&|_| 0),
            Special::Unknown(_) => return Err(Unknown),
        }))
    }
}
