//! Expressions whose types do not do what was meant.

use super::case::{Candidate, Case};
use crate::findings::Cause;
use crate::fix::syntax::{Node, Variable, width};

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
        "cast_expression" => node.field("type").is_some_and(|kind| !["float", "double"].contains(&kind.text())),
        "call_expression" => node.callee().is_some_and(|name| name.ends_with(".size")),
        _ => true,
    })
}

/// Divides in floating point where a quotient of integers becomes a real number.
pub fn real_division<'a>(case: &Case<'a>) -> Option<Candidate> {
    let corrected = |division: Node<'a>| {
        let (left, "/", right) = division.binary()? else { return None };
        let mut users = division
            .ancestors()
            .take_while(|node| !node.is("subscript_argument_list") && !node.is("kernel_call_syntax"));
        let kind = users.find_map(|user| {
            let declared = Variable::declared_by(user).into_iter().find(|variable| variable.declarator.holds(division));
            let bound = || user.bindings().into_iter().find(|(_, argument)| argument.holds(division));
            let factor = user
                .binary()
                .filter(|(_, operator, _)| *operator == "*")
                .and_then(|(left, _, right)| [left, right].into_iter().find(|side| !side.holds(division)));
            let cast = user.field("type").filter(|_| user.is("cast_expression")).map(Node::text);
            let literal = factor.filter(|own| own.is("number_literal") && own.text().contains('.'));
            let holder = (user.assigned().and_then(Node::holder).or(declared.filter(|own| !own.is_macro())))
                .or_else(|| bound().map(|(parameter, _)| parameter))
                .or_else(|| factor?.holder().filter(|own| is_real(*own)));
            let is_power = user.callee().is_some_and(|name| name.contains("pow"));
            (cast.or(literal.map(|own| if own.text().ends_with('f') { "float" } else { "double" })))
                .or(is_power.then_some("float"))
                .or_else(|| holder?.element_type())
                // A macro's quotient has no type to go by, but one that is always 0 cannot be meant.
                .or((declared.is_some() && division.value() == Some(0)).then_some("float"))
        });
        // A result that is stored as an integer is cut all the same.
        let stored = division.ancestors().find_map(Node::assigned).and_then(|target| target.holder()?.element_type());
        let is_cut = stored.is_some_and(|own| width(own).is_some() && !["float", "double"].contains(&own));
        let kind = kind
            .filter(|_| !is_cut || division.value() == Some(0))
            .filter(|kind| ["float", "double"].contains(kind) && is_integer(division))?;
        Some(match [left, right].into_iter().find(|side| side.is("number_literal")) {
            Some(number) => number.suffix(if kind == "float" { ".0f" } else { ".0" }),
            None => left.prefix(format!("({kind})")),
        })
    };
    // A parameter's value may have been cut on the host.
    let sources = |node: Node<'a>| node.variable().into_iter().flat_map(|own| own.arguments()).flat_map(Node::expanded);
    let in_line = |line: &Vec<Node<'a>>| {
        let own: Vec<_> =
            line.iter().filter(|node| node.is_simple_statement()).flat_map(|node| node.expanded()).collect();
        let all = own.iter().copied().chain(own.iter().filter(|node| node.is_name()).flat_map(|node| sources(*node)));
        Some(all.filter_map(corrected).collect::<Vec<_>>()).filter(|edits| !edits.is_empty())
    };
    Some(Candidate::new("divide as real numbers", case.lines.iter().find_map(in_line)?))
}

/// Gives `x * log(x)` its limit at 0, and keeps rounding from taking an argument out of its function's domain.
pub fn within_domain(case: &Case) -> Option<Candidate> {
    let Some(Cause::OutsideDomain { function }) = &case.finding.cause else { return None };
    let corrected = |call: Node| {
        let &[argument] = &call.arguments()[..] else { return None };
        let name =
            Some(call.callee()?.trim_start_matches("std::")).filter(|name| name == function)?.trim_start_matches('_');
        let (value, letter) = (argument.text(), if name.ends_with('f') { "f" } else { "" });
        match name.trim_end_matches('f') {
            "log" | "log2" | "log10" => {
                let product = call.parent().filter(|product| product.operator() == "*")?;
                let factor = product.children().into_iter().find(|factor| *factor != call)?;
                let is_own = factor.descendants().any(|part| part.reads_as(argument));
                is_own.then(|| call.replace(format!("({value} == 0 ? 0 : {})", call.text())))
            }
            "sqrt" if argument.definition().operator() == "-" && case.has_few_nans() => {
                Some(argument.replace(format!("fmax{letter}({value}, 0.0{letter})")))
            }
            "rsqrt" => Some(call.replace(format!("({value} == 0 ? 0 : {})", call.text()))),
            "acos" | "asin" if case.has_few_nans() => {
                Some(argument.replace(format!("fmin{letter}(fmax{letter}({value}, -1.0{letter}), 1.0{letter})")))
            }
            _ => None,
        }
    };
    Some(
        Candidate::new("keep the argument inside the function's domain", case.first().filter_map(corrected))
            .guess_if(true),
    )
}

/// Lets the mean of nothing be 0. Where most quotients are NaN, it is the data that are missing.
pub fn empty_quotient(case: &Case) -> Option<Candidate> {
    let is_varying = |node: &Node| {
        ["/", "/="].contains(&node.operator()) && node.field("right").is_some_and(|own| own.names().next().is_some())
    };
    let divisions: Vec<_> = case.first().filter(is_varying).collect();
    let divisor = divisions.first()?.field("right")?;
    let guarded = |division: &Node| {
        let (left, operator, right) = division.binary().filter(|(.., right)| right.reads_as(divisor))?;
        let (left, right) =
            (left.text(), if operator == "/" { right.text().into() } else { format!("({})", right.bare().text()) });
        let right = if divisor.is_name() { divisor.text().into() } else { right };
        let choice = format!("{right} != 0 ? {left} / {right} : 0");
        Some(division.replace(match operator {
            "/=" => format!("{left} = {choice}"),
            _ if ["init_declarator", "assignment_expression"].contains(&division.parent()?.kind()) => choice,
            _ => format!("({choice})"),
        }))
    };
    let edits = divisions.iter().map(guarded).collect::<Option<Vec<_>>>()?;
    let is_of_zeros = case.finding.cause == Some(Cause::ZeroOverZero);
    (is_of_zeros && case.has_few_nans()).then(|| Candidate::new("take 0 / 0 as 0", edits).guess_if(true))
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
