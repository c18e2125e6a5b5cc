//! Shared memory that is too small for its block.

use super::case::{Candidate, Case};
use crate::fix::source::Edit;
use crate::fix::syntax::{AXES, Node, Variable, operand, width};

/// The shared memory that a kernel may have without asking for more.
const USUAL_SHARED: u64 = 48 << 10;

/// The type of the kernel's `extern __shared__` array, as the host writes it.
fn shared_type(case: &Case) -> Option<String> {
    let (launch, kernel) = (case.launch()?, case.kernel()?);
    // The array may be of bytes, and be used through a pointer of the real type.
    let used = case.subscripts().into_iter().filter_map(Node::base);
    let mut views = used.filter(|own| own.is_pointer() && !own.is_parameter() && kernel.0.holds(own.name));
    let is_view = |own: &Variable| own.initializer().and_then(Node::base).is_none_or(|from| !from.is_parameter());
    let is_array = |own: &Variable| own.is_marked("extern") && own.is_marked("__shared__");
    let array = || kernel.0.field("body")?.children().pop()?.visible().find(is_array)?.base_type();
    let kind = views.find(is_view).and_then(Variable::element_type).or_else(array)?;
    let template = kernel.0.parent()?.field("parameters").map(Node::children).unwrap_or_default();
    let Some(position) = template.iter().position(|parameter| parameter.mentions(kind)) else {
        return Some(kind.into());
    };
    let given = launch.call.field("function")?.arguments().get(position).map(|given| given.text().into());
    given.or_else(|| {
        let (_, argument) =
            launch.call.bindings().into_iter().find(|(each, _)| each.is_pointer() && each.base_type() == Some(kind))?;
        Some(format!("*{}", argument.text()))
    })
}

/// Gives the launch an element of shared memory for each thread, or turns its count into bytes.
pub fn shared_bytes(case: &Case) -> Option<Candidate> {
    let (launch, kind) = (case.launch()?, shared_type(case)?);
    let sides = launch.block.sides().into_iter().zip(AXES).map(|(side, axis)| match launch.block.variable() {
        Some(block) if launch.block.is_dim3() => format!("{}.{axis}", block.text()),
        _ => operand(side.text()),
    });
    let bytes = format!("{} * sizeof({kind})", sides.collect::<Vec<_>>().join(" * "));
    let edit = match launch.shared {
        None => launch.block.suffix(format!(", {bytes}")),
        Some(shared) if shared.value() == Some(0) => shared.replace(bytes),
        Some(shared) if shared.measure().is_some() => {
            let given = shared.measure()?;
            match (width(given.children().pop()?.bare().text()), width(&kind)) {
                (Some(given_width), Some(own)) if given_width != own => given.replace(format!("sizeof({kind})")),
                _ if case.shape()?.shared < case.shape()?.block.count() * width(&kind)? => shared.replace(bytes),
                _ => return None,
            }
        }
        Some(shared) => shared.replace(format!("{} * sizeof({kind})", operand(shared.text()))),
    };
    Some(Candidate::new("give the launch its bytes of shared memory", [edit]))
}

/// For a kernel that keeps two arrays there, or two elements for each thread.
pub fn twice_the_shared_bytes(case: &Case) -> Option<Candidate> {
    let edit = match shared_bytes(case).and_then(|mut once| once.edits.pop()) {
        Some(once) => Edit { text: once.text.replacen("sizeof", "2 * sizeof", 1), ..once },
        None => case.launch()?.shared.map(|shared| shared.replace(format!("2 * {}", operand(shared.text()))))?,
    };
    Some(Candidate::new("give the launch twice the shared memory", [edit]).guess_if(true))
}

/// Asks for the shared memory that a launch gives beyond the usual limit.
pub fn more_shared_memory(case: &Case) -> Option<Candidate> {
    let launch = case.launch().filter(|_| case.shape().is_some_and(|shape| shape.shared > USUAL_SHARED))?;
    let (kernel, bytes) = (launch.call.field("function")?.text(), launch.shared?.text());
    let call = format!("cudaFuncSetAttribute({kernel}, cudaFuncAttributeMaxDynamicSharedMemorySize, {bytes})");
    let edits = launch.call.statement()?.insert_before(&launch.call.checked(&call));
    Some(Candidate::new("ask for more shared memory than the usual 48 KiB", edits).guess_if(true))
}

/// Each length of the finding's shared array that is less than the block's side, with the axis that indexes it.
fn shared_overrun<'a>(case: &Case<'a>) -> Option<Vec<(usize, Node<'a>)>> {
    let access = *case.subscripts().first()?;
    let array = access.base().filter(|array| array.is_marked("__shared__") && case.is_subject(*array))?;
    let indices = access.descendants().filter(|node| node.base() == Some(array)).filter_map(Node::subscript);
    let block = case.shape()?.block.0;
    let short = |((_, index), length): ((Node<'a>, Node<'a>), Node<'a>)| {
        let [axis] = index.axes_of("threadIdx")[..] else { return None };
        (index.definition().is("field_expression") && length.value()? < block[axis].into()).then_some((axis, length))
    };
    Some(indices.zip(array.lengths().into_iter().rev()).filter_map(short).collect())
}

/// Makes the block as large as the shared array that its threads index, where a constant names that size.
pub fn block_of_shared_array<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, short) = (case.launch()?, shared_overrun(case)?);
    let resized = |(axis, length): (usize, Node<'a>)| {
        let (side, (_, each)) = (*launch.block.sides().get(axis)?, launch.division(axis)?);
        // The grid must follow the block.
        let follows = each.reads_as(length) || [side, launch.block].iter().any(|own| each.mentions(own.text()));
        let place = side.variable().and_then(|variable| variable.initializer()).unwrap_or(side);
        (follows && length.is_name() && length.is_usable_at(place)).then(|| place.replace(length.text()))
    };
    Some(Candidate::new(
        "give the block the size of its shared array",
        short.into_iter().map(resized).collect::<Option<Vec<_>>>()?,
    ))
}

/// Gives a shared array an element for each thread.
pub fn shared_array_of_block<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, block) = (case.launch()?, case.shape()?.block.0);
    let resized = |(axis, length): (usize, Node<'a>)| {
        let named = launch.block.sides().get(axis).copied().filter(|side| side.is_name() && side.is_usable_at(length));
        let text = named.map_or(block[axis].to_string(), |side| side.text().into());
        // The kernel may count by the same constant, and the grid be sized by it.
        let own = length.variable().and_then(|constant| constant.initializer()).filter(|_| named.is_none());
        own.unwrap_or(length).replace(text)
    };
    let edits = shared_overrun(case)?.into_iter().map(resized);
    Some(Candidate::new("give the shared array an element for each thread", edits).guess_if(true))
}

/// Gives a tile room for a halo on both sides, where its index is moved in by the halo's width.
pub fn room_for_halo<'a>(case: &Case<'a>) -> Option<Candidate> {
    let array = case.subscripts().first()?.base().filter(|array| array.is_marked("__shared__"))?;
    let block = case.shape()?.block.0;
    let shift = |sum: Node<'a>| {
        let (place, "+", halo) = sum.binary()? else { return None };
        let [axis] = place.axes_of("threadIdx")[..] else { return None };
        place.definition().is("field_expression").then_some((halo, u64::from(block[axis]), halo.value()?))
    };
    let positions = array.uses().filter_map(Node::parent).filter_map(Node::subscript).map(|(_, position)| position);
    let (halo, threads, width) = positions.flat_map(Node::expanded).filter_map(shift).min_by_key(|shift| shift.2)?;
    let widened = |length: Node<'a>| {
        let side = length.binary().filter(|(_, operator, _)| *operator == "+").map_or(length, |(side, ..)| side);
        (side.value()? == threads && length.value()? < threads + 2 * width)
            .then(|| length.replace(format!("{} + 2 * {}", side.text(), halo.text())))
    };
    let edits = array.lengths().into_iter().filter_map(widened);
    Some(Candidate::new("give the tile room for a halo on both sides", edits).guess_if(true))
}

/// Places the second of two `extern __shared__` arrays after the first, which has an element for each thread.
pub fn one_after_another(case: &Case) -> Option<Candidate> {
    let (kernel, shape) = (case.kernel()?, case.shape()?);
    let arrays = Variable::within(kernel.0).filter(|own| own.is_marked("extern") && own.is_marked("__shared__"));
    let [first, second] = arrays.collect::<Vec<_>>()[..] else { return None };
    let kind = second.base_type().filter(|_| first.declaration != second.declaration && shape.block.0[1] == 1)?;
    let cast = if first.base_type() == Some(kind) { String::new() } else { format!("({kind} *)") };
    let edit = second.declaration.replace(format!("{kind} *{} = {cast}&{}[blockDim.x];", second.text(), first.text()));
    Some(Candidate::new("let the second shared array start where the first ends", [edit]).guess_if(true))
}

/// Makes a shared variable each thread's own, where every thread sets it and then works with it for a result of its own.
pub fn private<'a>(case: &Case<'a>) -> Option<Candidate> {
    let kernel = case.kernel()?;
    let is_scalar = |own: &Variable<'a>| own.is_marked("__shared__") && !own.is_array() && case.is_subject(*own);
    let variable = Variable::within(kernel.0).find(is_scalar)?;
    let start = variable.uses().next()?.parent().filter(|start| start.operator() == "=")?;
    let is_by_one = start
        .ancestors()
        .filter_map(|owner| owner.field("condition"))
        .any(|test| test.descendants().any(|part| ["==", "!"].contains(&part.operator())));
    let is_alone = Variable::declared_by(variable.declaration).len() == 1;
    let at = variable.declaration.start() + variable.declaration.text().find("__shared__ ")?;
    let edit = Edit { range: at..at + "__shared__ ".len(), ..variable.name.replace("") };
    (is_alone && !is_by_one && !kernel.synchronizes())
        .then(|| Candidate::new(format!("give each thread its own `{}`", variable.text()), [edit]))
}

/// Has the threads of a block fill all of a table, where each fills only the element at its own place.
pub fn fill_whole_table<'a>(case: &Case<'a>) -> Option<Candidate> {
    let is_table = |own: &Variable<'a>| own.is_marked("__shared__") && case.is_subject(*own);
    let table = case.first().filter_map(Node::base).find(is_table)?;
    let (&[length], [threads, 1, 1]) = (&table.lengths()[..], case.shape()?.block.0) else { return None };
    let is_place = |node: &Node| node.bare() == *node && node.definition().text() == "threadIdx.x";
    let is_by_thread = |name: &Node| name.parent().and_then(Node::subscript).is_some_and(|(_, at)| is_place(&at));
    // Any other use by a thread's own place would leave out the same elements.
    let [only] = table.uses().filter(is_by_thread).collect::<Vec<_>>()[..] else { return None };
    let (_, "=", value) = only.parent()?.parent()?.binary()? else { return None };
    let (store, name) = (only.statement()?, table.text());
    let k = store.fresh_name(&["k", "entry"])?;
    let value = match value.subscript() {
        Some((source, at)) if is_place(&at) => format!("{}[{k}]", source.text()),
        _ => Some(value).filter(|value| value.is("number_literal"))?.text().into(),
    };
    let fill =
        format!("for (int {k} = threadIdx.x; {k} < {}; {k} += blockDim.x) {name}[{k}] = {value};", length.text());
    (length.value()? > threads.into()).then(|| Candidate::new(format!("fill all of `{name}`"), [store.replace(fill)]))
}
