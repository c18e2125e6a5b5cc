//! Copies that go the wrong way, results that are not copied back, and memory that is used on the wrong side.

use super::case::{Candidate, Case};
use crate::findings::Mode;
use crate::fix::syntax::{Allocation, Launch, Node, Transfer, Variable};

pub const UP: &str = "cudaMemcpyHostToDevice";
const DOWN: &str = "cudaMemcpyDeviceToHost";

/// Whether two names differ only in how they say where the memory is, as `d_out`, `outHost` and `out` do.
pub fn are_counterparts(first: &str, second: &str) -> bool {
    let stem = |name: &str| {
        let spaced: String = name
            .chars()
            .flat_map(|letter| letter.is_uppercase().then_some('_').into_iter().chain(letter.to_lowercase()))
            .collect();
        let words: Vec<_> = spaced.split('_').filter(|word| !word.is_empty()).collect();
        let is_place =
            |word: &&&str| words.len() > 1 && ["d", "dev", "device", "gpu", "h", "host", "cpu"].contains(word);
        words.iter().filter(|word| !is_place(word)).copied().collect::<String>()
    };
    first != second && stem(first) == stem(second)
}

/// A variable's address, as a copy takes it.
pub fn address(variable: Variable) -> String {
    match variable.text() {
        name if variable.is_pointer() || variable.is_array() => name.into(),
        name if variable.base_type().is_some_and(|kind| kind.contains("vector") || kind.contains("array")) => {
            format!("{name}.data()")
        }
        name if variable.base_type().is_some_and(|kind| kind.contains("string")) => format!("&{name}[0]"),
        name => format!("&{name}"),
    }
}

/// The host's side of an allocation: what it is copied to or from, is named after, or takes its size from. Best first.
pub fn counterparts<'a>(allocation: Allocation<'a>, at: Node<'a>) -> Vec<Variable<'a>> {
    let is_host = |variable: &Variable<'a>| {
        Allocation::all(at.code).all(|each| !each.is_on_device() || each.pointer.base() != Some(*variable))
    };
    let other_end = |copy: Transfer<'a>| if allocation.is_named_by(copy.to) { copy.from } else { copy.to }.base();
    let named = at.visible().filter(|variable| are_counterparts(variable.text(), allocation.pointer.text()));
    let measured = allocation.size.definition().measured().filter(|array| {
        Transfer::all(at.code).all(|copy| copy.to.base() != Some(*array) && copy.from.base() != Some(*array))
    });
    let downloads = allocation.transfers().filter(|copy| allocation.is_named_by(copy.from)).filter_map(other_end);
    let all = downloads.chain(named).chain(allocation.transfers().filter_map(other_end)).chain(measured);
    all.filter(is_host).filter(|host| host.name.is_usable_at(at)).collect()
}

/// Makes a copy's pointers and its kind agree. Before the kernels that use the memory it is an upload, and after them a download.
pub fn direction(case: &Case) -> Option<Candidate> {
    let corrected = |copy: Transfer| {
        let on_device = |pointer| Allocation::behind(pointer).filter(|allocation| allocation.is_on_device());
        let (allocation, is_to_device) = match (on_device(copy.to), on_device(copy.from)) {
            (Some(allocation), None) => (allocation, true),
            (None, Some(allocation)) => (allocation, false),
            _ => return None,
        };
        let (kind, function) = (copy.kind?, copy.call.function()?);
        let mut users = Launch::all(case.code).filter(|launch| {
            function.holds(launch.call) && launch.call.arguments().iter().any(|each| allocation.is_named_by(*each))
        });
        let is_upload = users.next().map_or(is_to_device, |first| copy.call.start() < first.call.start());
        let right = if is_upload { UP } else { DOWN };
        let given = kind.definition().text();
        let is_consistent = given == if is_to_device { UP } else { DOWN } || given == "cudaMemcpyDefault";
        // A copy that agrees with itself is suspect only if none goes the way that it should.
        let goes_right_way = |other: Transfer| allocation.is_named_by(other.to) == is_upload;
        if !copy.call.holds(kind) || is_consistent && allocation.transfers().any(goes_right_way) {
            return None;
        }
        let pointers = if is_upload == is_to_device { Vec::new() } else { copy.to.exchange(copy.from) };
        Some(pointers.into_iter().chain([kind.replace(right)]).collect::<Vec<_>>())
    };
    let of_buffer = case.allocation().into_iter().flat_map(Allocation::transfers);
    Some(Candidate::new(
        "copy in the right direction",
        case.nodes().filter_map(Transfer::of).chain(of_buffer).find_map(corrected)?,
    ))
}

/// Fetches the result, in a copy that fetches another of the launch's buffers.
pub fn right_source(case: &Case) -> Option<Candidate> {
    let (launch, result) = (case.launch()?, case.allocation()?);
    let is_other_argument = |copy: &Transfer| {
        let source = Allocation::behind(copy.from).filter(|own| own.call != result.call);
        copy.call.start() > launch.call.start()
            && copy.call.holds(copy.from)
            && result.pointer.is_usable_at(copy.from)
            && source.is_some_and(|own| launch.call.arguments().iter().any(|each| own.is_named_by(*each)))
    };
    let is_for_result =
        |copy: &Transfer| copy.to.base().is_some_and(|host| are_counterparts(host.text(), result.pointer.text()));
    let is_unwritten = |copy: &Transfer| case.account_of(copy.from).is_some_and(|buffer| buffer.written == 0);
    let mut copies = Transfer::all(case.code).filter(is_other_argument);
    let copy = copies.find(|copy| is_for_result(copy) || is_unwritten(copy))?;
    Some(
        Candidate::new(
            format!("copy back from `{}`", result.pointer.text()),
            [copy.from.replace(result.pointer.text())],
        )
        .guess_if(!is_for_result(&copy)),
    )
}

/// Fetches the input's pointer, after a loop that exchanges it with the output's at the end of each step.
pub fn source_after_swap<'a>(case: &Case<'a>) -> Option<Candidate> {
    let launch = case.launch()?;
    let (step, is_swap) =
        (launch.call.statement()?, |call: &Node| call.callee().is_some_and(|own| own.ends_with("swap")));
    let repeat = step.ancestors().find(|node| node.is_loop())?;
    let exchange = |node: Node<'a>| match node.arguments()[..] {
        [first, second] if is_swap(&node) => vec![(first, second), (second, first)],
        _ => Vec::from_iter(node.assigned().zip(node.field("right"))),
    };
    let is_written = |pointer: Node<'a>| {
        let (parameter, _) = launch.call.bindings().into_iter().find(|(_, given)| given.reads_as(pointer))?;
        Some(launch.kernel()?.0.descendants().any(|node| node.assigned().and_then(Node::base) == Some(parameter)))
    };
    let mut moves = step.later().flat_map(Node::descendants).flat_map(exchange);
    let (input, output) = moves.find(|&(to, from)| (is_written(to), is_written(from)) == (Some(false), Some(true)))?;
    let mut copies = Transfer::all(case.code).filter(|copy| repeat.later().any(|later| later.holds(copy.from)));
    let edit = copies.find(|copy| copy.from.reads_as(output))?.from.replace(input.text());
    Some(Candidate::new(format!("copy back from `{}`, which has the last step", input.text()), [edit]))
}

/// Copies a result to a host variable that is read afterwards.
pub fn download<'a>(case: &Case<'a>) -> Option<Candidate> {
    let (launch, allocation) = (case.launch()?, case.allocation()?);
    let outermost = allocation.first_statement_to_run(launch.call)?;
    // A result that is read in each pass of a loop is copied in each pass.
    let inner = launch.call.enclosing_statements().filter(|own| outermost.holds(*own) && *own != outermost);
    let reader = |start: Node<'a>| {
        let host = *counterparts(allocation, start.later().last().unwrap_or(start)).first()?;
        let is_wanted = match start == outermost {
            true => host.is_parameter() || host.uses().any(|name| name.start() > start.end()),
            false => start.later().any(|each| each.mentions(host.text())),
        };
        is_wanted.then_some((start, host))
    };
    let (start, host) = inner.chain([outermost]).find_map(reader)?;
    // A later copy to the same variable would overwrite this one.
    let mut fetches = Transfer::all(case.code).filter(|copy| copy.call.start() > start.start());
    let is_fetched = fetches.any(|copy| allocation.is_named_by(copy.from) || copy.to.base() == Some(host));
    let waits = |each: &Node| {
        ["cudaGetLastError", "cudaDeviceSynchronize", "cudaStreamSynchronize"]
            .into_iter()
            .any(|name| each.calls(name).next().is_some())
    };
    let place = start.later().take_while(|each| waits(each) || *each == host.declaration).last().unwrap_or(start);
    let copy =
        format!("cudaMemcpy({}, {}, {}, {DOWN})", address(host), allocation.pointer.text(), allocation.bytes(place)?);
    (!is_fetched).then(|| {
        Candidate::new(format!("copy the result back to `{}`", host.text()), place.insert_after(&place.checked(&copy)))
    })
}

/// Calls the method that would copy the finding's buffer, where nothing calls it for that object.
pub fn by_method(case: &Case) -> Option<Candidate> {
    let (launch, allocation) = (case.launch()?, case.allocation()?);
    // The `input.` of `input.device`.
    let object = case.buffer()?.name.trim_end_matches(|letter: char| letter.is_alphanumeric() || letter == '_');
    let (name, is_upload) = (object.split(['.', '-', '[']).next()?, case.finding.mode == Mode::UninitializedRead);
    let copies = allocation.transfers().filter(|copy| allocation.is_named_by(copy.to) == is_upload);
    let mut methods = copies.filter_map(|copy| copy.call.function());
    let is_called = |method: &Node| method.callers().iter().any(|call| call.text().starts_with(object));
    let method = methods.find(|method| method.parameters().is_empty() && !is_called(method))?;
    let call = format!("{object}{}()", method.function_name()?);
    // It goes in the innermost block in which the host uses the object, and so is not repeated with each launch.
    let is_host_use = |each: Node| each.mentions(name) && each.descendants().all(|node| Launch::of(node).is_none());
    let is_beside_use =
        |own: &Node| if is_upload { own.earlier().any(is_host_use) } else { own.later().any(is_host_use) };
    let (place, statement) = (launch.call.enclosing_statements().find(is_beside_use)?, format!("{call};"));
    let edits = if is_upload { place.insert_before(&statement) } else { place.insert_after(&statement) };
    Some(Candidate::new(format!("copy with `{call}`"), edits))
}

/// Gives the kernel a copy on the device of each of the host's variables that it was passed.
pub fn stage(case: &Case) -> Option<Candidate> {
    let (launch, mut edits) = (case.launch()?, Vec::new());
    let (place, mut before, mut after) = (launch.call.statement()?, Vec::new(), Vec::new());
    for (parameter, argument) in
        launch.call.bindings().into_iter().filter(|(each, _)| each.stars() + usize::from(each.is_array()) == 1)
    {
        let host = argument.base().filter(|host| !host.is_marked("__managed__") && !host.is_marked("__device__"));
        let is_on_host = Allocation::behind(argument).is_none() && case.buffer_of(parameter).is_none();
        let Some((host, (kind, bytes))) = host.filter(|_| is_on_host).zip(argument.host_bytes()) else { continue };
        let name = format!("d_{}", host.text().trim_start_matches("h_"));
        let (name, own) = (place.fresh_name(&[&name])?, argument.text());
        before.push(format!("{kind} *{name};"));
        before.push(place.checked(&format!("cudaMalloc(&{name}, {bytes})")));
        before.push(place.checked(&format!("cudaMemcpy({name}, {own}, {bytes}, {UP})")));
        if !parameter.is_marked("const") {
            after.push(place.checked(&format!("cudaMemcpy({own}, {name}, {bytes}, {DOWN})")));
        }
        after.push(place.checked(&format!("cudaFree({name})")));
        edits.push(argument.replace(name));
    }
    let [before, after] = [&before, &after].map(|all| Vec::from_iter(all.iter().map(String::as_str)));
    (!edits.is_empty()).then(|| {
        Candidate::new(
            "give the kernel a copy in device memory",
            edits.into_iter().chain(place.surround(&before, &after)),
        )
        .guess_if(true)
    })
}

/// Has the host use its own copy of a buffer, where it has just made one.
pub fn use_host_copy(case: &Case) -> Option<Candidate> {
    let (allocation, statement) = (case.allocation()?, case.uses_on(0).next()?);
    let fetches = |copy: &Transfer| {
        allocation.is_named_by(copy.from)
            && copy.call.end() < statement.start()
            && copy.call.function() == statement.function()
    };
    let host = allocation
        .transfers()
        .filter(fetches)
        .last()?
        .to
        .base()
        .filter(|host| host.is_pointer() || host.is_array() || host.is_vector())?;
    let arrays =
        case.first().filter_map(Node::subscript).map(|(array, _)| array).filter(|array| allocation.is_named_by(*array));
    Some(Candidate::new(format!("use the host's `{}`", host.text()), arrays.map(|array| array.replace(host.text()))))
}

/// Makes the memory that the host touches managed.
pub fn managed(case: &Case) -> Option<Candidate> {
    let call = case.allocation()?.inner.field("function").filter(|name| name.text() == "cudaMalloc")?;
    Some(
        Candidate::new("allocate memory that the host can use too", [call.replace("cudaMallocManaged")]).guess_if(true),
    )
}

/// Moves a copy back to after the launch that makes its result.
pub fn download_later<'a>(case: &Case<'a>) -> Option<Candidate> {
    let allocation = case.allocation().filter(|_| case.buffer().is_some_and(|own| own.read == 0))?;
    let [fetch] = allocation.transfers().collect::<Vec<_>>()[..] else { return None };
    let early = fetch.call.statement().filter(|_| allocation.is_named_by(fetch.from))?;
    let mut users =
        Launch::all(case.code).filter(|own| own.call.arguments().iter().any(|each| allocation.is_named_by(*each)));
    let launch = users.next().filter(|own| own.call.start() > early.end() && users.next().is_none())?;
    let edits = launch.call.statement_in(early.parent()?)?.insert_after(early.text());
    Some(Candidate::new("copy the result back after the launch", edits.into_iter().chain([early.remove()])))
}
