//! Memory that is freed too soon, twice, or by the wrong call.

use super::case::{Candidate, Case};
use crate::fix::syntax::{Allocation, Node};

fn is_free(node: &Node) -> bool {
    matches!(node.callee(), Some("cudaFree" | "cudaFreeHost" | "free")) && node.arguments().len() == 1
}

/// Moves a free to after the last use of its pointer, and after the launch that reached its memory in another way.
pub fn later(case: &Case) -> Option<Candidate> {
    let free = case.nodes().find(is_free)?;
    let (statement, pointer) = (free.statement()?, free.arguments().pop()?.variable()?);
    let block = statement.block_with(pointer.name).or_else(|| statement.function()?.field("body"))?;
    let last = pointer
        .uses()
        .chain(case.launch().map(|launch| launch.call))
        .filter_map(|user| user.statement_in(block))
        .max_by_key(|user| user.start())
        .filter(|last| last.start() > statement.start() || last.is_loop())?;
    // By then, a pointer that is given other memory would free that.
    let is_given_other =
        |name: Node| name.parent().is_some_and(|user| user.assigned().or(user.under("&")) == Some(name));
    pointer.uses().all(|name| name.start() < free.start() || !is_given_other(name)).then_some(())?;
    // If the pointer is freed again, that free does the job.
    let moved = if last.is_simple_statement() && last.descendants().any(|node| is_free(&node)) {
        Vec::new()
    } else {
        last.insert_after(statement.text())
    };
    Some(Candidate::new(
        format!("free `{}` only after its last use", pointer.text()),
        moved.into_iter().chain([statement.remove()]),
    ))
}

/// Passes by reference an object whose copy frees the memory in its destructor.
pub fn by_reference(case: &Case) -> Option<Candidate> {
    let destructor = case.nodes().find(is_free)?.function()?.field("declarator")?.text();
    let class = destructor.split_once('~')?.1.split('(').next()?.trim();
    let functions = case.code.all("function_definition").filter(|function| !function.text().starts_with("__global__"));
    let copied = functions.flat_map(Node::parameters).filter(|each| {
        each.base_type().and_then(|kind| kind.split('<').next()) == Some(class) && each.declarator == each.name
    });
    let edits = copied.filter_map(|parameter| Some(parameter.declaration.field("type")?.suffix("&")));
    Some(Candidate::new(format!("pass `{class}` by reference"), edits))
}

pub fn matching_call(case: &Case) -> Option<Candidate> {
    let free = case.first().find(is_free)?;
    let pointer = free.arguments().pop()?;
    let right = match Allocation::behind(pointer) {
        Some(allocation) if allocation.call.callee()?.contains("Host") => "cudaFreeHost",
        Some(_) => "cudaFree",
        None => pointer
            .variable()?
            .initializer()?
            .bare()
            .callee()
            .filter(|name| ["malloc", "calloc"].contains(name))
            .map(|_| "free")?,
    };
    (free.callee()? != right)
        .then_some(Candidate::new(format!("free it with `{right}`"), [free.field("function")?.replace(right)]))
}

/// The second of two frees of one allocation.
fn repeated<'a>(case: &Case<'a>) -> Option<Node<'a>> {
    let frees: Vec<_> = case.nodes().filter(is_free).collect();
    frees.first().copied().filter(|_| frees.len() > 1)
}

/// Frees the one allocation that is never freed, in place of freeing another twice.
pub fn other_pointer(case: &Case) -> Option<Candidate> {
    let free = repeated(case)?;
    let freed: Vec<_> = case.code.all("call_expression").filter(is_free).flat_map(Node::arguments).collect();
    let is_leaked = |each: &Allocation| {
        each.call.function() == free.function() && freed.iter().all(|pointer| !each.is_named_by(*pointer))
    };
    let [leaked] = Allocation::all(case.code).filter(is_leaked).collect::<Vec<_>>()[..] else { return None };
    Some(Candidate::new(
        format!("free `{}` here", leaked.pointer.text()),
        [free.arguments().pop()?.replace(leaked.pointer.text())],
    ))
}

/// Keeps the free that stands in the function that allocated.
pub fn once(case: &Case) -> Option<Candidate> {
    let (second, owner) = (repeated(case)?, case.allocation().and_then(|allocation| allocation.call.function()));
    let spare = case.nodes().filter(is_free).find(|free| free.function() != owner).unwrap_or(second);
    let is_in_destructor = spare.function()?.field("declarator")?.text().contains('~');
    (!is_in_destructor).then_some(Candidate::new("free the memory once", [spare.statement()?.remove()]))
}
