//! How a thread computes the index of its element.

use super::case::{Candidate, Case};
use crate::findings::Cause;
use crate::fix::syntax::{AXES, Index, Node, Variable};

/// Rewrites an index that is made of built-in variables alone, and is not the usual one.
pub fn global_index(case: &Case) -> Option<Candidate> {
    let (kernel, shape) = (case.kernel()?, case.shape()?);
    let rewritten = |variable: Variable| {
        let value = variable.initializer()?;
        let axis = *value.axes_of("threadIdx").first()?;
        let name = AXES[axis];
        let usual = format!("blockIdx.{name} * blockDim.{name} + threadIdx.{name}");
        let is_built_in = value.descendants().all(|node| match node.kind() {
            "identifier" => ["threadIdx", "blockIdx", "blockDim", "gridDim"].contains(&node.text()),
            "binary_expression" => ["+", "*"].contains(&node.operator()),
            kind => ["field_expression", "field_identifier", "parenthesized_expression"].contains(&kind),
        });
        let is_product = |node: Node| {
            node.operator() == "*"
                && node.axes_of("blockIdx") == [axis]
                && node.axes_of("blockDim") == [axis]
                && !node.mentions("threadIdx")
        };
        let is_wrong = match value.axes_of("blockIdx")[..] {
            [] => {
                value.is("field_expression")
                    && shape.grid.0[axis] > 1
                    && !kernel.0.axes_of("blockIdx").contains(&axis)
                    && !kernel.has_shared_memory()
            }
            [_] => {
                value.axes_of("threadIdx").len() == 1
                    && !value.descendants().any(is_product)
                    && value.axes_of("blockIdx") == [axis]
            }
            _ => false,
        };
        (is_built_in && is_wrong).then(|| value.replace(usual))
    };
    Some(Candidate::new(
        "count the threads of the earlier blocks into the index",
        Variable::within(kernel.0).filter_map(rewritten),
    ))
}

/// Has a loop that starts at a thread's place in the grid step by the whole grid.
pub fn grid_stride(case: &Case) -> Option<Candidate> {
    let corrected = |step: Node| {
        let (counter, "+=", stride) = step.binary()? else { return None };
        let (axis, stride) = (AXES[*counter.axes_of("blockIdx").first()?], stride.definition());
        let is_partial = ["blockDim", "gridDim"].iter().any(|part| stride.text() == format!("{part}.{axis}"));
        (is_partial && !counter.axes_of("threadIdx").is_empty())
            .then(|| stride.replace(format!("blockDim.{axis} * gridDim.{axis}")))
    };
    Some(Candidate::new("step by all the threads of the grid", case.kernel()?.0.descendants().filter_map(corrected)))
}

/// In `row * stride + column`, puts the column's limit where the row's is.
pub fn row_stride(case: &Case) -> Option<Candidate> {
    let indices = case.kernel()?.indices();
    let limit = |name: Node| {
        indices.iter().copied().find(|index| Some(index.variable) == name.variable()).and_then(Index::limit)
    };
    let corrected = |sum: Node| {
        let (left, "+", right) = sum.binary()? else { return None };
        let (product, column) = if left.bare().operator() == "*" { (left, right) } else { (right, left) };
        let (first, "*", second) = product.bare().binary()? else { return None };
        let (row, stride) = if limit(first).is_some() { (first, second) } else { (second, first) };
        let (rows, columns) = (limit(row)?, limit(column)?);
        (stride.reads_as(rows) && !stride.reads_as(columns)).then(|| stride.replace(columns.text()))
    };
    let subscripts = case.in_kernel().filter(|node| node.is("subscript_expression"));
    Some(Candidate::new(
        "step from row to row by the length of a row",
        subscripts.flat_map(Node::expanded).filter_map(corrected),
    ))
}

/// Computes an index in 64 bits.
pub fn widen(case: &Case) -> Option<Candidate> {
    let is_large = case.buffer().is_some_and(|buffer| buffer.bytes / buffer.element.max(1) > i32::MAX as u64);
    if !is_large && case.finding.cause != Some(Cause::IndexWrapped) {
        return None;
    }
    let (_, index) = case.accesses().chain(case.first()).find_map(Node::subscript)?;
    let product = index.definition().descendants().find(|node| node.operator() == "*")?;
    let holder = index.variable().and_then(|variable| variable.declaration.field("type"));
    let edits = holder.map(|holder| holder.replace("size_t")).into_iter().chain([product.prefix("(size_t)")]);
    Some(Candidate::new("compute the index in 64 bits", edits))
}
