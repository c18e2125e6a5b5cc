//! Gives each kernel a twin that calls the hooks of `kernels/tracing`.
//!
//! Originals and twins stand in one module, so that they share its variables and function pointers.

mod access;
mod function;
mod hooks;
mod objects;
mod twin;

pub use objects::{Object, Usage};
pub use twin::Twin;

use crate::ptx::{Body, Function, Length, Linkage, Module, StateSpace, Statement, Type, Variable};

/// The kernel that saves, restores or swaps a snapshot.
pub const MOVE: &str = "pitfalls_move";
/// The kernel that sums up the cells and clears them.
pub const SWEEP: &str = "pitfalls_sweep";
/// The kernel that writes out the address of each of [`Rewritten::variables`].
pub const LOCATE: &str = "pitfalls_locate";

/// A module with twins.
pub struct Rewritten {
    pub text: String,
    /// In the order of the symbols asked for; `None` where one is not a kernel.
    pub twins: Vec<Option<Twin>>,
    /// The module's global and constant variables, whether or not the host knows of them.
    pub variables: Vec<Variable>,
    /// Whether any kernel calls `malloc` or `free`, so that any other may be given heap memory.
    pub has_heap: bool,
}

/// Adds a twin for each of the kernels named, and the hooks and kernels that watching them takes.
pub fn rewrite<'s>(original: &Module, symbols: impl Iterator<Item = &'s str>) -> Rewritten {
    let mut module = original.clone();
    let in_memory = |variable: &&Variable| {
        let opaque = matches!(variable.element, Type::Texref | Type::Samplerref | Type::Surfref);
        let defined = variable.linkage != Some(Linkage::Extern) && variable.size() > 0;
        matches!(variable.space, StateSpace::Global | StateSpace::Const) && defined && !opaque
    };
    let variables: Vec<_> = original.variables.iter().filter(in_memory).cloned().collect();
    let twins = symbols.enumerate().map(|(number, symbol)| {
        let (twin, functions) = Twin::of(original, original.analysis(symbol)?, number);
        module.functions.extend(functions);
        Some(twin)
    });
    let twins = twins.collect();
    module.functions.push(locator(&variables));
    hoist_shared(&mut module);
    hooks::add_to(&mut module);
    Rewritten { text: module.to_string(), twins, variables, has_heap: original.functions.iter().any(twin::uses_heap) }
}

/// A kernel's parameter that holds a pointer.
fn pointer_parameter(name: &str) -> Variable {
    Variable {
        name: name.into(),
        linkage: None,
        space: StateSpace::Param,
        managed: false,
        align: 8,
        element: Type::U64,
        length: Length::Scalar,
        initial: Vec::new(),
    }
}

/// Code that writes the address of each variable into the array at `%pitfalls_a`.
fn write_addresses(variables: &[Variable]) -> impl Iterator<Item = Statement> {
    variables.iter().enumerate().map(|(index, Variable { name, space, .. })| {
        let generic = match space {
            StateSpace::Shared => String::new(),
            space => format!("cvta.{space}.u64 %pitfalls_t, %pitfalls_t; "),
        };
        let offset = index * 8;
        Statement::Verbatim(format!(
            "mov.u64 %pitfalls_t, {name}; {generic}st.u64 [%pitfalls_a+{offset}], %pitfalls_t;"
        ))
    })
}

fn locator(variables: &[Variable]) -> Function {
    let start = ".reg .b64 %pitfalls_a, %pitfalls_t; ld.param.u64 %pitfalls_a, [pitfalls_addresses];";
    let mut statements = vec![Statement::Verbatim(start.into())];
    statements.extend(write_addresses(variables).chain([Statement::Verbatim("ret;".into())]));
    Function {
        name: LOCATE.into(),
        linkage: Some(Linkage::Visible),
        entry: true,
        returns: Vec::new(),
        parameters: vec![pointer_parameter("pitfalls_addresses")],
        directives: Vec::new(),
        body: Some(Body { statements, ..Body::default() }),
    }
}

/// Moves the shared variables of device functions to the module, where a kernel can name them.
fn hoist_shared(module: &mut Module) {
    for body in module.functions.iter_mut().filter(|each| !each.entry).filter_map(|each| each.body.as_mut()) {
        for variable in body.variables.extract_if(.., |variable| variable.space == StateSpace::Shared) {
            if module.variables.iter().all(|other| other.name != variable.name) {
                module.variables.push(variable);
            }
        }
    }
}
