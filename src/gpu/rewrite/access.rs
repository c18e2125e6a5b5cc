//! The code around a load, a store or an atomic.

use super::copier::{FunctionCopier, SITE, emit};
use super::objects;
use crate::evidence::{Action, Order, Origin, Scope, Site, Space};
use crate::gpu::layout::{flags, traits};
use crate::ptx::{
    BasePointer, Compound, Instruction, Modifier, Opcode, Operand, RolledSites, StateSpace, Statement, Type,
};

/// The operand that is loaded or stored, or that takes an atomic's old value.
fn data(access: &Instruction) -> &[Operand] {
    let index = usize::from(access.opcode == Opcode::St);
    access
        .operands
        .get(index)
        .filter(|_| access.opcode != Opcode::Red && !access.uses_mbarrier())
        .map_or(&[], Operand::elements)
}

/// What a store stores or an atomic adds. Empty for any other access.
fn brought(access: &Instruction) -> &[Operand] {
    let after_address = access.operands.iter().skip_while(|each| !matches!(each, Operand::Address { .. })).nth(1);
    let brings = access.opcode == Opcode::St || access.has(Modifier::Init) || access.has(Modifier::Add);
    after_address.filter(|_| brings).map_or(&[], Operand::elements)
}

/// What the hooks can know of an access from its action alone.
pub(super) fn traits_of(site: &Site) -> u32 {
    let kind = match site.action {
        Action::Load { order, .. } => traits::LOADS | traits::USED | flags([(order != Order::Plain, traits::ORDERED)]),
        Action::Store { order, .. } => traits::STORES | flags([(order != Order::Plain, traits::ORDERED)]),
        Action::Atomic { returns, .. } => traits::ATOMIC | traits::ORDERED | flags([(returns, traits::USED)]),
        _ => 0,
    };
    let is_narrow = matches!(site.action, Action::Atomic { scope: Scope::Block, .. });
    let others = [(is_narrow, traits::NARROW), (site.signals(), traits::SIGNALS), (site.widened, traits::WIDENED)];
    kind | flags(others) | site.size.ilog2()
}

impl FunctionCopier<'_, '_> {
    pub(super) fn access(&mut self, access: &Instruction, ids: &RolledSites, site: &Site) {
        let shared = site.space == Some(Space::Shared) || matches!(site.origin, Some(Origin::Shared(_)));
        let trusted = self.twin.analysis.kernel.trusts(site);
        match (&site.origin, self.frame()) {
            (&Some(Origin::Local { offset, size }), Some(frame)) if !trusted => {
                self.under_guard(access, |this, access| this.local(access, site, (frame, offset), size));
            }
            (Some(Origin::Local { .. }), _) => self.keep(access),
            _ if site.space == Some(Space::Local) || shared && trusted => self.keep(access),
            _ => self.under_guard(access, |this, access| this.watched(access, ids, site, shared)),
        }
    }

    /// An access to global, constant or shared memory.
    pub(super) fn watched(&mut self, access: &Instruction, ids: &RolledSites, site: &Site, shared: bool) {
        let object = objects::enter(&mut self.twin.objects, ids.all(), site) as u32;
        let mut traits = traits_of(site) | object << traits::OBJECT_SHIFT;
        self.address(access);
        match (access.space(), &site.origin) {
            (space, _) if shared => {
                if space.is_none() {
                    emit!(self, "cvta.to.shared.u64 %pitfalls_a, %pitfalls_a;");
                }
                // Shared addresses wrap at 32 bits, so an index just below zero is a huge one.
                emit!(self, "cvt.u32.u64 %pitfalls_w, %pitfalls_a; cvt.s64.s32 %pitfalls_a, %pitfalls_w;");
                traits |= traits::SHARED;
            }
            (space, Some(Origin::Variable(name))) if self.is_constant(name) => {
                self.subtract_address(name, space.is_none().then_some(StateSpace::Const));
                traits |= traits::RELATIVE;
            }
            (Some(StateSpace::Const), _) => emit!(self, "cvta.const.u64 %pitfalls_a, %pitfalls_a;"),
            (None, _) => traits |= traits::GENERIC,
            _ => {}
        }
        // A load is followed for its value and its place in the order. Where neither matters, one call does, and
        // compiles much faster. Pictures show no values for the pieces of a matrix.
        let followed = match site.action {
            Action::Load { .. } if site.by_warp => self.twin.publishes,
            Action::Load { order, .. } => {
                traits & traits::RELATIVE == 0 && (order != Order::Plain || !self.twin.analysis.kernel.library)
            }
            Action::Atomic { .. } => self.twin.publishes,
            _ => false,
        };
        // Threads may order one another even through a load that cannot race.
        let is_quiet = self.twin.analysis.quiet.contains(&ids.last) && traits & traits::ORDERED == 0;
        let is_copy = site.deferred && traits & traits::STORES != 0 && self.twin.analysis.kernel.follows_copies();
        traits |= flags([(site.is_excusable(self.twin.publishes), traits::EXCUSABLE)]);
        traits |= flags([(followed, traits::FOLLOWED), (is_quiet, traits::QUIET), (is_copy, traits::DEFERRED)]);

        let types = [(2, traits::HALVES), (4, traits::FLOATS), (8, traits::DOUBLES)];
        let brings_floats = site.float && !brought(access).is_empty();
        traits |= flags(types.map(|(size, flag)| (brings_floats && site.element == size, flag)));

        let [low, high] = self.values(access, brought(access), brings_floats || traits & traits::STORES != 0);
        match self.twin.analysis.bases.get(&ids.last) {
            Some(BasePointer { register, inset }) => {
                self.widen("%pitfalls_t", &Operand::Register(register.clone()), Type::U64);
                emit!(self, "add.s64 %pitfalls_t, %pitfalls_t, {inset};");
                // The pointer is still a generic one, unless it is short.
                if access.space() == Some(StateSpace::Const) {
                    emit!(self, "setp.lt.u64 %pitfalls_p, %pitfalls_t, {};", u32::MAX);
                    emit!(self, "@%pitfalls_p cvta.const.u64 %pitfalls_t, %pitfalls_t;");
                }
                self.call("access_from", &[&SITE, &traits, &"%pitfalls_a", &low, &high, &"%pitfalls_t"]);
            }
            None => self.call("access", &[&SITE, &traits, &"%pitfalls_a", &low, &high]),
        }
        emit!(self, "setp.ne.u32 %pitfalls_p, %pitfalls_v, 0;");
        self.perform_if_allowed(access);
        if site.ends_grid_phase {
            self.call("grid_phase", &[]);
        }
        if followed {
            emit!(self, "setp.gt.u32 %pitfalls_p, %pitfalls_v, 1;");
            self.unless("@!%pitfalls_p", |this| {
                let [low, high] = this.values(access, data(access), traits & traits::LOADS != 0);
                this.call("accessed", &[&SITE, &"%pitfalls_v", &"%pitfalls_a", &low, &high]);
            });
        }
    }

    /// An access to the local array of `size` bytes at `start`. It is checked in place, so that the
    /// compiler drops the check where the index is a constant.
    fn local(&mut self, access: &Instruction, site: &Site, start: (&str, u32), size: u32) {
        let (frame, offset) = start;
        let (width, traits) = (u32::from(site.size), traits_of(site));
        self.address(access);
        self.subtract_address(frame, site.space.is_none().then_some(StateSpace::Local));
        emit!(self, "and.b64 %pitfalls_t, %pitfalls_a, {}; setp.eq.u64 %pitfalls_p, %pitfalls_t, 0;", width - 1);
        emit!(self, "sub.s64 %pitfalls_a, %pitfalls_a, {offset};");
        emit!(self, "setp.lt.and.u64 %pitfalls_p, %pitfalls_a, {}, %pitfalls_p;", (size + 1).saturating_sub(width));
        self.unless("@%pitfalls_p", |this| {
            let [low, high] = this.values(access, data(access), traits & traits::STORES != 0);
            this.call("local", &[&SITE, &traits, &"%pitfalls_a", &low, &high]);
        });
        self.perform_if_allowed(access);
    }

    pub(super) fn is_constant(&self, name: &str) -> bool {
        self.twin.module.variables.iter().any(|each| each.space == StateSpace::Const && *each.name == *name)
    }

    /// Puts the address, in the instruction's own space, in `%pitfalls_a`.
    fn address(&mut self, access: &Instruction) {
        let Some((base, offset)) = access.address() else { return };
        match base {
            Operand::Register(narrow) if narrow.ty.size() == 4 => emit!(self, "cvt.u64.u32 %pitfalls_a, {base};"),
            Operand::Variable(name) if access.space().is_none() => {
                let mut variables = self.body.variables.iter().chain(&self.twin.module.variables);
                let space = variables.find(|each| each.name == *name).map_or(StateSpace::Global, |each| each.space);
                emit!(self, "cvta.{space}.u64 %pitfalls_a, {base};");
            }
            _ => emit!(self, "mov.u64 %pitfalls_a, {base};"),
        }
        if offset != 0 {
            emit!(self, "add.s64 %pitfalls_a, %pitfalls_a, {offset};");
        }
    }

    /// Makes `%pitfalls_a` count from a variable. `generic` is its space, if the address is a generic one.
    fn subtract_address(&mut self, variable: &str, generic: Option<StateSpace>) {
        emit!(self, "mov.u64 %pitfalls_t, {variable};");
        if let Some(space) = generic {
            emit!(self, "cvta.{space}.u64 %pitfalls_t, %pitfalls_t;");
        }
        emit!(self, "sub.s64 %pitfalls_a, %pitfalls_a, %pitfalls_t;");
    }

    /// Carries the access out where `%pitfalls_p` holds. Elsewhere it reads zeros.
    fn perform_if_allowed(&mut self, access: &Instruction) {
        if let Some(Compound::Matrix(_)) = access.part_of {
            emit!(self, "and.pred %pitfalls_allowed, %pitfalls_allowed, %pitfalls_p;");
            if access.opcode == Opcode::St {
                return;
            }
        }
        emit!(self, "@%pitfalls_p {access}");
        for register in data(access).iter().filter(|_| access.opcode != Opcode::St).filter_map(Operand::register) {
            match register.ty.size() {
                1 => emit!(self, "@!%pitfalls_p cvt.u8.u32 {}, 0;", register.name),
                16 => emit!(
                    self,
                    "mov.u64 %pitfalls_t, 0; @!%pitfalls_p mov.b128 {}, {{%pitfalls_t, %pitfalls_t}};",
                    register.name
                ),
                size => emit!(self, "@!%pitfalls_p mov.b{} {}, 0;", size * 8, register.name),
            }
        }
    }

    /// The first sixteen bytes of `data` as two arguments, or zeros unless they are `wanted`.
    /// Above a narrow value's own bytes there may be anything.
    fn values(&mut self, access: &Instruction, data: &[Operand], wanted: bool) -> [&'static str; 2] {
        let (Some(ty), true) = (access.types().last(), wanted && !data.is_empty()) else { return ["0"; 2] };
        let bits = ty.size() as usize * 8;
        for (element, at) in data.iter().zip((0..128).step_by(bits)) {
            let word = if at < 64 { "%pitfalls_low" } else { "%pitfalls_high" };
            match at % 64 {
                _ if bits == 128 => emit!(self, "mov.b128 {{%pitfalls_low, %pitfalls_high}}, {element};"),
                0 => self.widen(word, element, ty),
                at => {
                    self.widen("%pitfalls_t", element, ty);
                    emit!(self, "bfi.b64 {word}, %pitfalls_t, {word}, {at}, {bits};");
                }
            }
        }
        ["%pitfalls_low", if bits * data.len() > 64 { "%pitfalls_high" } else { "0" }]
    }

    /// Puts the bits of one element in a 64-bit register.
    pub(super) fn widen(&mut self, word: &str, element: &Operand, ty: Type) {
        match (element, element.register().map(|register| register.ty.size())) {
            (_, Some(1)) => emit!(self, "cvt.u64.u8 {word}, {element};"),
            (_, Some(2)) => emit!(self, "mov.b16 %pitfalls_h, {element}; cvt.u64.u16 {word}, %pitfalls_h;"),
            (_, Some(4)) => emit!(self, "mov.b32 %pitfalls_w, {element}; cvt.u64.u32 {word}, %pitfalls_w;"),
            (Operand::Sink, _) => emit!(self, "mov.b64 {word}, 0;"),
            (Operand::F32(bits), _) => emit!(self, "mov.b64 {word}, {bits};"),
            (Operand::F64(bits), _) if ty == Type::F32 => {
                emit!(self, "mov.b64 {word}, {};", (f64::from_bits(*bits) as f32).to_bits());
            }
            _ => emit!(self, "mov.b64 {word}, {element};"),
        }
    }
}
