//! Code that tells the host where variables lie.

use crate::ptx::{Body, Function, Length, Linkage, StateSpace, Statement, Type, Variable};

/// The kernel that writes out the address of each of the module's global and constant variables.
pub const LOCATE: &str = "pitfalls_locate";

/// A kernel's parameter that holds a pointer.
pub(super) fn pointer_parameter(name: &str) -> Variable {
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
pub(super) fn write_addresses(variables: &[Variable]) -> impl Iterator<Item = Statement> {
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

/// The kernel [`LOCATE`].
pub(super) fn locator(variables: &[Variable]) -> Function {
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
