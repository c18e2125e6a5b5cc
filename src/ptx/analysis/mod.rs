//! Works out what a kernel can do from its code alone.

mod bases;
mod calls;
mod children;
mod floats;
mod flow;
mod idioms;
mod indexing;
mod influence;
mod looks;
mod objects;
mod origins;
mod passing;
mod places;
mod quiet;
mod roles;
mod shadows;
mod sites;
mod unseen;
mod unset;
mod value;

use std::sync::Arc;

pub use bases::BasePointer;
use calls::Calls;
use flow::{At, Flow};
use origins::{Origins, Variables};
use places::Places;
use rustc_hash::{FxHashMap, FxHashSet};
pub(super) use shadows::add_shadows;
use value::Parameters;

use super::names::lambda_scope;
use super::{Body, Builtin, Function, Module, Operand, Special, StateSpace, Variable, VectorRegister, source_name};
use crate::evidence::{Action, Kernel, Parameter, Site, SiteId, Space};

/// A kernel, and what a device needs to run or rewrite it.
#[derive(Debug)]
pub struct Analysis {
    pub kernel: Arc<Kernel>,
    /// The kernel itself, then every function that it can call, including those without a body.
    /// If it calls through a pointer, that is every function whose address is taken.
    pub functions: Vec<Reached>,
    /// The shared variables that these functions name. The `extern` ones have an [open](super::Length::Open) length.
    pub shared: Vec<Variable>,
    /// The loads from shared arrays that nothing writes between the barriers around them.
    pub quiet: FxHashSet<SiteId>,
    /// The atomics on shared arrays that only atomics touch between the barriers around them.
    pub quiet_atomics: FxHashSet<SiteId>,
    /// For the accesses with no origin, the pointer that their address is derived from.
    pub bases: FxHashMap<SiteId, BasePointer>,
}

/// A function that a kernel can reach.
#[derive(Debug)]
pub struct Reached {
    /// Its index in [`Module::functions`].
    pub function: usize,
    /// For each of its [statements](Body::statements), the site that it is in this kernel.
    pub sites: Vec<Option<SiteId>>,
}

/// An analysis in the making.
struct Analyser<'m> {
    module: &'m Module,
    calls: Calls<'m>,
    variables: Variables<'m>,
    kernel: Kernel,
    functions: Vec<Reached>,
    shared: Vec<Variable>,
    bases: FxHashMap<SiteId, BasePointer>,
}

pub(super) fn analyse(module: &Module, symbol: &str) -> Option<Analysis> {
    let index = module.functions.iter().position(|function| function.entry && *function.name == *symbol)?;
    let entry = &module.functions[index];
    let body = entry.body.as_ref()?;
    let mut analyser = Analyser {
        module,
        calls: Calls::new(module),
        variables: module.variables.iter().map(|variable| (&*variable.name, variable)).collect(),
        kernel: Kernel {
            name: source_name(symbol),
            symbol: symbol.to_owned(),
            location: body.location.clone(),
            library: body.library,
            parameters: parameters(entry),
            max_threads: max_threads(entry),
            lambda_scope: lambda_scope(symbol),
            ..Kernel::default()
        },
        functions: Vec::new(),
        shared: Vec::new(),
        bases: FxHashMap::default(),
    };
    let given = passing::parameters_by_function(module, &analyser.calls, &analyser.variables, index, arguments(entry));
    for function in analyser.calls.reach(&[index]) {
        analyser.add(function, given.get(&function));
    }
    let flow = Flow::new(body);
    analyser.place_exits(&flow);
    let Analyser { mut kernel, functions, shared, bases, .. } = analyser;
    kernel.static_shared = lay_out(shared.iter().filter(|each| each.size() > 0)).last().map_or(0, |range| range.end);
    kernel.indexing = indexing::of(&flow, entry, &kernel.parameters, &functions[0].sites);
    kernel.around_launches = children::around_launches(module, &flow, &functions);
    let [quiet, quiet_atomics] = [quiet::is_load, quiet::is_atomic]
        .map(|kind| quiet::accesses(&flow, &functions[0].sites, &kernel, &shared, kind));
    Some(Analysis { kernel: Arc::new(kernel), functions, shared, quiet, quiet_atomics, bases })
}

/// The bytes of each variable, when each follows the last as closely as its alignment allows.
fn lay_out<'m>(variables: impl Iterator<Item = &'m Variable>) -> impl Iterator<Item = std::ops::Range<u64>> {
    variables.scan(0, |end: &mut u64, variable| {
        let start = end.checked_next_multiple_of(variable.align.into())?;
        *end = start.saturating_add(variable.size());
        Some(start..*end)
    })
}

pub(super) fn parameters(entry: &Function) -> Vec<Parameter> {
    let clamp = |bytes: u64| bytes.try_into().unwrap_or(u32::MAX);
    let ranges = lay_out(entry.parameters.iter());
    ranges.map(|range| Parameter { offset: clamp(range.start), size: clamp(range.end - range.start) }).collect()
}

fn arguments(entry: &Function) -> Parameters<'_> {
    let offsets = entry.parameters.iter().zip(parameters(entry));
    Parameters::Arguments(offsets.map(|(formal, at)| (&*formal.name, at.offset)).collect())
}

fn max_threads(entry: &Function) -> Option<u32> {
    let bounds = entry.directives.iter().find(|directive| matches!(&*directive.name, "maxntid" | "reqntid"))?;
    Some(bounds.values.iter().fold(1, |product, &extent| product.saturating_mul(extent)))
}

impl<'m> Analyser<'m> {
    fn add(&mut self, index: usize, parameters: Option<&Parameters<'m>>) {
        let function = &self.module.functions[index];
        let mut ids = Vec::new();
        if let (Some(body), Some(parameters)) = (&function.body, parameters) {
            ids.resize(body.statements.len(), None);
            let flow = Flow::new(body);
            let places = Places::new(&flow);
            let origins = Origins::new(&flow, &places, &self.variables, parameters);
            for (at, site) in sites::describe(&flow, &places, &origins, function.entry) {
                let id = *ids[at].get_or_insert(SiteId(self.kernel.sites.len() as u32));
                if site.size > 0
                    && site.space != Some(Space::Local)
                    && site.origin.is_none()
                    && !self.kernel.trusts(&site)
                {
                    self.bases.extend(bases::of(&flow, &origins, at).map(|base| (id, base)));
                }
                self.kernel.sites.push(site);
            }
            self.kernel
                .virtual_loads
                .extend(objects::virtual_loads(&flow, &places).into_iter().filter_map(|at| ids[at]));
            for (_, instruction) in body.instructions().filter(|&(at, _)| ids[at].is_none()) {
                unseen::add_instruction(&mut self.kernel.unseen, instruction, &origins);
            }
            if !self.kernel.library && self.kernel.reads_unset.is_none() {
                self.kernel.reads_unset = unset::first_use(&flow);
            }
            self.note_names(body);
        } else if Builtin::named(&function.name).is_none() {
            unseen::add_function(&mut self.kernel.unseen, &function.name);
        }
        self.kernel.prints |= Builtin::named(&function.name) == Some(Builtin::Vprintf);
        self.functions.push(Reached { function: index, sites: ids });
    }

    /// Notes the shared variables and the axes that a body names.
    fn note_names(&mut self, body: &Body) {
        let mut named = FxHashSet::default();
        for operand in body.instructions().flat_map(|(_, instruction)| &instruction.operands) {
            operand.each_leaf(&mut |leaf| match leaf {
                Operand::Variable(name) => _ = named.insert(name),
                Operand::Special(Special::Vector(register, axis)) => {
                    let axes = match register {
                        VectorRegister::Tid => &mut self.kernel.thread_axes,
                        VectorRegister::Ctaid => &mut self.kernel.block_axes,
                        _ => return,
                    };
                    match axis {
                        Some(axis) => axes[*axis] = true,
                        None => *axes = [true; 3],
                    }
                }
                _ => {}
            });
        }
        for variable in body.variables.iter().chain(&self.module.variables) {
            let shared = variable.space == StateSpace::Shared && named.remove(&variable.name);
            if shared && !self.shared.contains(variable) {
                self.shared.push(variable.clone());
            }
        }
    }

    /// The barriers of the whole block in the kernel's own body, each with its statement. A call
    /// stands for those that it can lead to.
    fn barriers(&self, body: &Body) -> Vec<(At, SiteId)> {
        let is_barrier = |&id: &SiteId| self.kernel.site(id).action == Action::Barrier { counted: false };
        let within = |reached: &Reached| reached.sites.iter().flatten().copied().filter(is_barrier).collect::<Vec<_>>();
        let callees: Vec<_> = self.functions[1..].iter().map(|each| (each.function, within(each))).collect();
        let any_called = callees.iter().any(|(_, barriers)| !barriers.is_empty());
        let mut found = Vec::new();
        for (at, instruction) in body.instructions() {
            found.extend(self.functions[0].sites[at].filter(is_barrier).map(|id| (at, id)));
            if any_called && instruction.call().is_some() {
                let reached = self.calls.reach(self.calls.targets(instruction));
                let called = callees.iter().filter(|(function, _)| reached.contains(function));
                found.extend(called.flat_map(|(_, barriers)| barriers).map(|&id| (at, id)));
            }
        }
        found
    }

    /// Tells each exit of the kernel's own body which barriers it is past.
    fn place_exits(&mut self, flow: &Flow<'_>) {
        let barriers = self.barriers(flow.body);
        for (at, exit) in flow.body.instructions().filter(|(_, each)| each.leaves() && !barriers.is_empty()) {
            // A thread decides to leave at a guarded exit itself, and otherwise just before it.
            let before = flow.before(&[at], |_| false);
            let last =
                flow.before(&[at], |each| flow.instruction(each).is_some() && (each != at || exit.guard.is_some()));
            let last: Vec<At> = (0..last.len()).filter(|&each| last[each]).collect();
            let starts: Vec<At> = last.iter().flat_map(|&each| flow.successors(each)).copied().collect();
            let ahead = flow.after(&starts, |_| false);
            let still_ahead = |id: SiteId| barriers.iter().any(|&(barrier, other)| other == id && ahead[barrier]);
            let mut passed: Vec<SiteId> = barriers
                .iter()
                .filter(|&&(barrier, id)| before[barrier] && !still_ahead(id))
                .map(|&(_, id)| id)
                .collect();
            passed.sort_unstable();
            passed.dedup();
            let site = self.functions[0].sites[at].map(|id| &mut self.kernel.sites[id.0 as usize]);
            if let Some(Site { action: Action::Exit { past }, .. }) = site {
                *past = passed;
            }
        }
    }
}
