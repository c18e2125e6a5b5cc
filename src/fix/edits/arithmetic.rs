//! Expressions whose types do not do what was meant.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Node, Variable};

fn is_real(variable: Variable) -> bool {
    matches!(variable.base_type(), Some("float" | "double"))
}

fn is_integer(expression: Node) -> bool {
    expression.descendants().all(|node| match node.kind() {
        "number_literal" => node.value().is_some(),
        "identifier" => {
            node.value().is_some() && !node.variable().is_some_and(is_real)
                || node.variable().is_some_and(|each| each.base_type().is_some() && !is_real(each))
        }
        "cast_expression" | "call_expression" => false,
        _ => true,
    })
}

/// Divides in floating point where a quotient of integers becomes a real number.
pub fn real_division(case: &Case) -> Option<Candidate> {
    let corrected = |division: Node| {
        let (left, "/", right) = division.binary()? else { return None };
        let mut users = division
            .ancestors()
            .take_while(|node| !node.is("subscript_argument_list") && !node.is("kernel_call_syntax"));
        let result = users.find_map(|user| {
            let declared = Variable::declared_by(user).into_iter().find(|variable| variable.declarator.holds(division));
            let bound = || {
                case.launch()
                    .filter(|launch| launch.call == user)?
                    .bindings()
                    .into_iter()
                    .find(|(_, argument)| argument.holds(division))
            };
            user.assigned().and_then(Node::base).or(declared).or_else(|| bound().map(|(parameter, _)| parameter))
        });
        let kind = result.filter(|result| is_real(*result) && is_integer(division))?.base_type()?;
        Some(match [left, right].into_iter().find(|side| side.is("number_literal")) {
            Some(number) => number.suffix(if kind == "float" { ".0f" } else { ".0" }),
            None => left.prefix(format!("({kind})")),
        })
    };
    let edit = case.first().flat_map(Node::expanded).find_map(corrected)?;
    Some(Candidate::new("divide as real numbers", [edit]))
}

/// Loads a vector such as `float4` one element at a time, which needs no wider alignment.
pub fn load_by_element(case: &Case) -> Option<Candidate> {
    let variable = case.first().flat_map(Variable::declared_by).next()?;
    let (kind, load) = (variable.base_type()?, variable.initializer()?);
    let (lanes, address) =
        (kind.chars().last()?.to_digit(10).filter(|lanes| (2..=4).contains(lanes))?, load.under("*")?.bare());
    if !kind.starts_with(address.base()?.base_type()?) {
        return None;
    }
    let sum = address.binary().filter(|(_, operator, _)| *operator == "+").map(|(array, _, offset)| (array, offset));
    let element = |lane: u32| match sum.or_else(|| address.under("&")?.subscript()) {
        None => format!("{}[{lane}]", address.text()),
        Some((array, offset)) => match offset.text().parse::<u32>() {
            Ok(offset) => format!("{}[{}]", array.text(), offset.saturating_add(lane)),
            Err(_) if lane == 0 => format!("{}[{}]", array.text(), offset.text()),
            Err(_) => format!("{}[{} + {lane}]", array.text(), offset.text()),
        },
    };
    let elements: Vec<_> = (0..lanes).map(element).collect();
    Some(Candidate::new(
        "load the elements one at a time",
        [load.replace(format!("make_{kind}({})", elements.join(", ")))],
    ))
}
