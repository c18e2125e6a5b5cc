//! Spare threads that must take part in a sum of their block or warp, and so bring a zero to it.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Kernel, Node};

/// Zero changes no sum, but it may change a product, a minimum or a maximum.
pub fn only_sums(kernel: Kernel) -> bool {
    let combines = |node: &Node| {
        node.operator() == "*=" && node.all("subscript_expression").next().is_some()
            || node.callee().is_some_and(|name| ["min", "max"].iter().any(|word| name.to_lowercase().contains(word)))
    };
    kernel.0.descendants().any(|node| node.operator() == "+=") && !kernel.0.descendants().any(|node| combines(&node))
}

/// The value that a statement stores or declares.
fn loaded(statement: Node) -> Option<Node> {
    let value = |node: Node<'_>| node.is("init_declarator") || node.operator() == "=";
    let holder = statement.children().into_iter().find(|node| value(*node))?;
    holder.field("right").or(holder.field("value")).filter(|value| value.all("subscript_expression").next().is_some())
}

/// Turns `if (i >= n) return; x = in[i];` into `x = i < n ? in[i] : 0;`.
pub fn instead_of_return(case: &Case) -> Option<Candidate> {
    let statements = case.kernel().filter(|kernel| only_sums(*kernel))?.0.field("body")?.children();
    let exit =
        statements.iter().position(|each| each.is("if_statement") && each.all("return_statement").next().is_some())?;
    let (index, ">=", limit) = statements[exit].field("condition")?.bare().binary()? else { return None };
    let value = loaded(*statements[exit + 1..].iter().find(|each| each.mentions(index.text()))?)?;
    let load = value.replace(format!("{} < {} ? {} : 0", index.text(), limit.text(), value.text()));
    Some(Candidate::new("keep the spare threads, with zeros to add", [statements[exit].remove(), load]))
}

/// Turns `if (i < n) tile[t] = in[i];` into `tile[t] = i < n ? in[i] : 0;`.
pub fn instead_of_skipping(case: &Case) -> Option<Candidate> {
    let padded = |branch: Node| {
        let [store] = branch.field("consequence").filter(|_| branch.field("alternative").is_none())?.statements()[..]
        else {
            return None;
        };
        let (target, value) = (store.children().pop()?.assigned()?, loaded(store)?);
        let condition = branch.field("condition")?.bare();
        let is_tile = target.base().is_some_and(|array| array.is_marked("__shared__") && case.is_about(array.text()));
        // A condition on the thread alone picks who fills the array, not which elements exist.
        (is_tile && !condition.axes_of("blockIdx").is_empty() && target.axes_of("blockIdx").is_empty())
            .then(|| branch.replace(format!("{} = {} ? {} : 0;", target.text(), condition.text(), value.text())))
    };
    let kernel = case.kernel().filter(|kernel| only_sums(*kernel))?;
    Some(
        Candidate::new("have the spare threads store zeros", kernel.0.all("if_statement").filter_map(padded))
            .guess_if(true),
    )
}
