//! How a thread computes the index of its element.

use super::case::{Candidate, Case};
use crate::findings::{Cause, Mode};
use crate::fix::source::Edit;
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
        // A loop that starts there must then step by the whole grid.
        let steps = variable.uses().filter_map(Node::parent).filter(|user| user.operator() == "+=");
        let by_block =
            steps.filter_map(|step| step.field("right")).filter(|by| by.text() == format!("blockDim.{name}"));
        let steps = by_block.map(move |by| by.suffix(format!(" * gridDim.{name}")));
        (is_built_in && is_wrong).then(|| Vec::from_iter(steps.chain([value.replace(usual)])))
    };
    Some(Candidate::new(
        "count the threads of the earlier blocks into the index",
        Variable::within(kernel.0).filter_map(rewritten).flatten(),
    ))
}

/// Does the same for a kernel that never reads `blockIdx`, and has `threadIdx.x` itself in its brackets.
pub fn global_index_in_brackets(case: &Case) -> Option<Candidate> {
    let kernel = case.kernel().filter(|own| !own.0.mentions("blockIdx") && !own.has_shared_memory())?;
    let places: Vec<_> = kernel.0.all("field_expression").filter(|own| own.mentions("threadIdx")).collect();
    let is_in_brackets = |place: &Node| place.parent().is_some_and(|list| list.is("subscript_argument_list"));
    (case.shape()?.grid.0[0] > 1 && places.iter().all(|own| own.text() == "threadIdx.x" && is_in_brackets(own))).then(
        || {
            let edits = places.iter().map(|place| place.prefix("blockIdx.x * blockDim.x + "));
            Candidate::new("count the threads of the earlier blocks into each index", edits).guess_if(true)
        },
    )
}

/// Puts `blockDim` in place of a constant that stands for the block's side in an index, and is not that side.
pub fn block_side<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, kernel, shape) = (case.launch()?, case.kernel()?, case.shape()?);
    let corrected = |index: Index<'a>| {
        let (block, side, thread) = index.variable.initializer()?.row_and_column(|own| own.mentions("blockIdx"))?;
        let threads = u64::from(shape.block.0[index.axis]);
        // A constant that has another use in the kernel is the size of a tile, and the launch should follow it.
        let has_one_use = kernel.0.descendants().filter(|node| node.reads_as(side)).count() == 1;
        let is_wrong = side.value()? != threads && launch.division(index.axis)?.1.value()? == threads;
        (is_wrong && has_one_use && block.is("field_expression") && thread.is("field_expression"))
            .then(|| side.replace(format!("blockDim.{}", AXES[index.axis])))
    };
    Some(Candidate::new("count by the real size of a block", kernel.indices().into_iter().filter_map(corrected)))
}

/// Mends an index that mixes the axes, as `blockIdx.y * blockDim.y + threadIdx.x` does, or that repeats another's.
pub fn own_axis(case: &Case) -> Option<Candidate> {
    let (kernel, shape) = (case.kernel()?, case.shape()?);
    let (mut edits, mut taken) = (Vec::new(), Vec::new());
    for value in Variable::within(kernel.0).filter_map(Variable::initializer) {
        let part = |builtin| {
            let mut parts = value
                .all("field_expression")
                .filter(|part| part.field("argument").is_some_and(|own| own.text() == builtin));
            parts.next().filter(|_| parts.next().is_none())?.field("field")
        };
        let [Some(block), side, Some(thread)] = ["blockIdx", "blockDim", "threadIdx"].map(part) else { continue };
        let mut axis = if side.is_some_and(|side| side.reads_as(thread)) { thread.text() } else { block.text() };
        if taken.contains(&axis) && shape.block.0[1] > 1 && !kernel.0.axes_of("threadIdx").contains(&1) {
            axis = "y";
        }
        taken.push(axis);
        // Kernels mix the axes on purpose too, but then they leave none of the launch's unread.
        let number = AXES.iter().position(|each| *each == axis)?;
        let is_unread = |builtin, sides: [u32; 3]| sides[number] > 1 && !kernel.0.axes_of(builtin).contains(&number);
        if (block.text() == axis || is_unread("blockIdx", shape.grid.0))
            && (thread.text() == axis || is_unread("threadIdx", shape.block.0))
        {
            let parts = [block, thread].into_iter().chain(side);
            edits.extend(parts.filter(|part| part.text() != axis).map(|part| part.replace(axis)));
        }
    }
    Some(Candidate::new("take each index from one axis", edits))
}

/// Takes out the `+ 1` or `- 1` that `sum` ends with.
fn without_step(sum: Node, operator: &str) -> Option<Edit> {
    let (rest, _, _) = sum.binary().filter(|(_, own, step)| *own == operator && step.text() == "1")?;
    Some(sum.replace(rest.text()))
}

/// Has an index that is one too high or too low for every element start at the first.
pub fn count_from_zero(case: &Case) -> Option<Candidate> {
    let Some(Cause::IndexShifted { by }) = case.finding.cause else { return None };
    let (sign, opposite) = if by > 0 { ("+", "-") } else { ("-", "+") };
    let access = *case.subscripts().first()?;
    let (position, function) = (access.subscript()?.1.bare(), access.function()?);
    let positions = || function.descendants().filter_map(Node::subscript).map(|(_, position)| position.bare());
    let edits: Vec<_> = if let Some(number) = position.value().filter(|_| position.is("number_literal")) {
        vec![position.replace(number.checked_add_signed(-by)?.to_string())]
    } else if let Some((rest, ..)) = position.binary().filter(|_| without_step(position, sign).is_some()) {
        // Beside an `a[i]`, a `b[i + 1]` is meant, and what it lacks is a rule for the edge.
        positions().all(|other| !other.reads_as(rest)).then_some(())?;
        positions().filter(|other| other.reads_as(position)).filter_map(|other| without_step(other, sign)).collect()
    } else {
        // The counter keeps its values, which the kernel may compute with.
        let counts_from_one = |counter: &Variable| {
            counter.initializer().is_some_and(|start| start.text() == "1" || without_step(start.bare(), sign).is_some())
        };
        let counter = position.variable().filter(counts_from_one)?;
        let bare = positions().filter(|other| other.variable() == Some(counter));
        bare.map(|other| other.suffix(format!(" {opposite} 1"))).collect()
    };
    Some(Candidate::new("count the elements from 0", edits))
}

/// Turns `a[n - i]` into `a[n - 1 - i]`, and `a[n]` into `a[n - 1]`, where `n` is the number of elements.
pub fn from_last<'a>(case: &Case<'a>) -> Option<Candidate> {
    let Some(Cause::OffByOne { limit }) = case.finding.cause else { return None };
    let corrected = |access: &Node<'a>| {
        let position = access.subscript()?.1;
        let count = position
            .definition()
            .binary()
            .filter(|(_, operator, _)| *operator == "-")
            .map_or(position, |(count, ..)| count);
        (case.value(count) == Some(limit)).then(|| {
            Candidate::new("count back from the last element", [count.suffix(" - 1")]).guess_if(count == position)
        })
    };
    case.subscripts().iter().find_map(corrected)
}

/// Gives a sign to an index that is tested for being negative, and has none.
pub fn signed<'a>(case: &Case<'a>) -> Option<Candidate> {
    let access = *case.subscripts().first()?;
    let tested = |test: Node<'a>| match (test.binary(), &test.arguments()[..]) {
        (Some((value, ">=" | "<", zero)), _) if zero.text() == "0" => Some(value),
        (_, &[value, zero] | &[zero, value]) if test.callee() == Some("max") && zero.text() == "0" => Some(value),
        _ => None,
    };
    let is_unsigned = |node: Node| match node.variable().and_then(Variable::base_type) {
        Some(kind) => kind.starts_with('u') || kind.ends_with("size_t"),
        None => {
            node.is("field_expression")
                && ["threadIdx", "blockIdx", "blockDim", "gridDim"].iter().any(|name| node.mentions(name))
        }
    };
    let corrected = |value: Node| match value.variable() {
        Some(variable) => {
            let kind = if variable.base_type()?.ends_with("size_t") { "long long" } else { "int" };
            (is_unsigned(value) && !variable.is_parameter())
                .then_some(variable.declaration.field("type")?.replace(kind))
        }
        None => {
            let is_cast = value.descendants().any(|node| node.is("cast_expression"));
            (!is_cast && value.descendants().any(is_unsigned))
                .then(|| value.replace(format!("(int)({})", value.bare().text())))
        }
    };
    let edits = access.function()?.descendants().filter_map(tested).filter_map(corrected);
    Some(
        Candidate::new("test for a negative index with a type that has a sign", edits)
            .guess_if(!matches!(case.finding.cause, Some(Cause::UnsignedBelowZero { .. }))),
    )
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

/// In `row * stride + column`, puts the column's limit where the row's is, or exchanges the row and the column.
pub fn row_stride<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, kernel) = (case.launch()?, case.kernel()?);
    let limit = |name: Node<'a>| name.variable().filter(|each| !each.is_parameter())?.limit();
    let host_steps_by = |count: Node<'a>| {
        let name = launch.call.in_caller(count);
        let positions = case.code.all("subscript_argument_list").filter(|list| !kernel.0.holds(*list));
        let mut products = positions.flat_map(Node::descendants).filter(|node| node.operator() == "*");
        products.any(|product| product.mentions(&name))
    };
    let corrected = |sum: Node<'a>| {
        let (row, stride, column) = sum.row_and_column(Node::is_local)?;
        let columns = match case.finding.cause {
            // Another array on the line may rightly have that stride.
            _ if limit(column).is_some_and(|columns| stride.reads_as(columns)) => return None,
            Some(Cause::WrongRowStride { used, needed }) if case.value(stride) == Some(used) => {
                let counts = kernel.0.parameters().into_iter().map(|parameter| parameter.name);
                limit(column).into_iter().chain(counts).find(|count| case.value(*count) == Some(needed))?
            }
            _ => limit(column).filter(|_| limit(row).is_some_and(|rows| stride.reads_as(rows)))?,
        };
        let is_exchanged = row.axes_of("threadIdx") == [0]
            && column.axes_of("threadIdx") == [1]
            && host_steps_by(stride)
            && !host_steps_by(columns);
        (!stride.reads_as(columns))
            .then(|| if is_exchanged { row.exchange(column) } else { vec![stride.replace(columns.text())] })
    };
    let subscripts = case.in_kernel().filter(|node| node.is("subscript_expression"));
    Some(Candidate::new(
        "step from row to row by the length of a row",
        subscripts.flat_map(Node::expanded).filter_map(corrected).flatten(),
    ))
}

/// Computes an index in 64 bits.
pub fn widen(case: &Case) -> Option<Candidate> {
    let is_large = case.buffer().is_some_and(|buffer| buffer.elements() > i32::MAX as u64);
    if !is_large && case.finding.cause != Some(Cause::IndexWrapped) {
        return None;
    }
    let (_, index) = case.accesses().chain(case.first()).find_map(Node::subscript)?;
    let product = index.definition().descendants().find(|node| node.operator() == "*")?;
    let holder = index.variable().and_then(|variable| variable.declaration.field("type"));
    let edits = holder.map(|holder| holder.replace("size_t")).into_iter().chain([product.prefix("(size_t)")]);
    Some(Candidate::new("compute the index in 64 bits", edits))
}

/// Indexes a shared array by a thread's place in its block, where it has the place in the grid; or a buffer the other way round.
pub fn place_in_block_or_grid(case: &Case) -> Option<Candidate> {
    let (kernel, access) = (case.kernel()?, case.accesses().find(|access| access.is("subscript_expression"))?);
    let (array, position) = (access.base()?, access.subscript()?.1);
    let is_shared = array.is_marked("__shared__");
    let [axis] = position.axes_of("threadIdx")[..] else { return None };
    let is_place = position.definition().is("field_expression")
        || kernel.indices().iter().any(|each| Some(each.variable) == position.variable());
    let has_blocks = case.shape()?.grid.0[axis] > 1;
    (is_place && has_blocks && position.axes_of("blockIdx").is_empty() != is_shared).then_some(())?;
    let mut others =
        kernel.indices().into_iter().filter(|each| each.axis == axis && each.by_thread && each.by_block != is_shared);
    let other = others.find(|each| each.variable.name.is_usable_at(access)).map(|each| each.variable.text().to_owned());
    let other = other.or_else(|| is_shared.then(|| format!("threadIdx.{}", AXES[axis])))?;
    let alike = kernel
        .0
        .descendants()
        .filter_map(Node::subscript)
        .filter(|(own, at)| own.variable() == Some(array) && at.reads_as(position));
    let is_shown = is_shared || matches!(case.finding.cause, Some(Cause::UnusedGridAxis { .. }));
    let edits = alike.map(|(_, at)| at.replace(&other));
    (is_shown || case.finding.mode != Mode::GlobalRace)
        .then(|| Candidate::new(format!("index `{}` by `{other}`", array.text()), edits).guess_if(!is_shown))
}

/// Reads as `unsigned char` a `char` that serves as an index.
pub fn byte_without_sign(case: &Case) -> Option<Candidate> {
    let is_signed_byte = |position: &Node| {
        position.bare() == *position
            && position.binary().is_none()
            && position.holder().and_then(Variable::base_type) == Some("char")
    };
    let positions = case.subscripts().into_iter().filter_map(|access| Some(access.subscript()?.1));
    let edits = positions.filter(is_signed_byte).map(|position| position.prefix("(unsigned char)"));
    Some(Candidate::new("read the byte without a sign", edits))
}
