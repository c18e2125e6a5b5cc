//! `result-not-copied`: a kernel's output is dropped with nobody having read it.
//!
//! Correct programs drop things too: state that a next step would have used, the spare total of a
//! scan, a repeat made only for timing. Each is told apart here by what else reached the host.

use super::contents::{BufferState, Contents, KernelOutput};
use crate::checks::words::{name, unit};
use crate::evidence::{Buffer, BufferId, Buffers};
use crate::findings::{Finding, Mode, Severity, amount};

/// An output this many times smaller than one of the same launch that was used is a by-product.
/// So is a single element beside several.
const BY_PRODUCT: u64 = 8;
/// An output may have been rounded up by this many elements for each thread of a block.
const PADDING: u64 = 16;
/// What `sizeof` gives for a pointer and for a `std::vector`.
const HANDLE_SIZES: [u64; 2] = [8, 24];

pub(in crate::checks) fn dropped_results(contents: &Contents, buffers: &Buffers) -> Vec<(BufferId, Finding)> {
    if contents.is_blind() {
        return Vec::new();
    }
    let outputs = || buffers.iter().filter_map(|buffer| Some((buffer, contents.state(buffer.id)?.output.as_ref()?)));
    let used =
        outputs().filter(|(buffer, output)| output.is_used(buffer)).map(|(_, output)| (output.number, output.bytes));
    let mut largest_used = rustc_hash::FxHashMap::<u64, u64>::default();
    for (number, bytes) in used.chain(contents.replaced.iter().copied()) {
        let largest = largest_used.entry(number).or_default();
        *largest = bytes.max(*largest);
    }

    let judge = |(buffer, output): (&Buffer, &KernelOutput)| {
        let state = contents.state(buffer.id)?;
        if output.launch.kernel.library
            || output.passed_on
            || buffer.memory.is_host_visible()
            || output.unread.is_empty()
        {
            return None;
        }
        let element = state.widths.element();
        if output.fetched.is_some() {
            return Some((buffer.id, partly(buffer, output, element)?));
        }
        if let Some(input) = input_fetched_instead(buffer, output, contents, buffers).filter(|_| !output.in_place) {
            let note = format!(
                "{} is copied back instead, and holds the step before: the last launch only read it",
                name(input)
            );
            return Some((buffer.id, wholly(buffer, output, element).rated(Severity::Warning).note(note)));
        }
        let is_state = (output.in_place || output.recycled) && contents.last_delivery >= output.number;
        let is_scratch = output.offered < output.bytes && largest_used.contains_key(&output.number);
        let factor = if output.bytes == element { 2 } else { BY_PRODUCT };
        let is_by_product = largest_used.get(&output.number).is_some_and(|&largest| output.bytes * factor <= largest);
        let severity = if is_by_product { Severity::Note } else { Severity::Warning };
        (!is_state && !is_scratch && state.delivered.is_none())
            .then(|| (buffer.id, wholly(buffer, output, element).rated(severity)))
    };
    outputs().filter_map(judge).collect()
}

/// Of two buffers that swap roles at each step, the one that the host took by mistake.
fn input_fetched_instead<'a>(
    buffer: &Buffer,
    output: &KernelOutput,
    contents: &Contents,
    buffers: &'a Buffers,
) -> Option<&'a Buffer> {
    let is_input = |state: &BufferState| {
        let before = state
            .output
            .as_ref()
            .filter(|before| before.number < output.number && before.launch.function == output.launch.function);
        before.is_some() && state.last_use == output.number && state.delivered >= Some(output.number)
    };
    buffers.iter().find(|other| other.size == buffer.size && contents.state(other.id).is_some_and(is_input))
}

fn wholly(buffer: &Buffer, output: &KernelOutput, element: u64) -> Finding {
    let (kernel, name) = (&output.launch.kernel.name, name(buffer));
    let written = format!("{} written here", amount(output.bytes / element, unit(element)));
    let copy = if buffer.symbol.is_some() {
        "`cudaMemcpyFromSymbol`"
    } else {
        "`cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost)`"
    };
    Finding::error(Mode::ResultNotCopied, format!("what `{kernel}` wrote to {name} is never copied back"))
        .launched(&output.launch)
        .line(output.line.first(), written)
        .line(output.overwritten.as_ref().and_then(|stack| stack.first()), "overwritten here, unread")
        .line(buffer.freed.as_ref().and_then(|stack| stack.first()), "freed here, unread")
        .note("the device has its own memory: the host's array keeps its old values until the result is copied into it")
        .fix(format!("after the launch, fetch {name} with {copy}"))
}

/// Whether a short copy looks meant: the top of a sorted array, or a sample to print. A size that
/// lacks a factor divides the right one, and a stray `sizeof` gives that of a pointer or a vector.
fn is_first_few(output: &KernelOutput, taken: u64, element: u64) -> bool {
    let is_few = taken > element && taken * BY_PRODUCT <= output.bytes;
    let could_be_sorted = output.scattered || output.recycled;
    is_few && !HANDLE_SIZES.contains(&taken) && (could_be_sorted || !output.bytes.is_multiple_of(taken))
}

/// A copy that starts at the beginning and stops far short was meant to take it all.
fn partly(buffer: &Buffer, output: &KernelOutput, element: u64) -> Option<Finding> {
    let (stack, asynchronous, copied) = output.fetched.as_ref()?;
    let (taken, left) = (copied.end - copied.start, output.unread.len());
    let in_elements = element > 1 && taken * element == output.offered;
    // Thrust reads single elements with asynchronous copies, and that is deliberate.
    let could_be_padding = left < taken
        && (output.bytes.is_power_of_two() || left < PADDING * output.launch.shape.block.count() * element);
    let stops_short =
        !asynchronous && !could_be_padding && taken + left == output.offered && output.offered == output.bytes;
    if copied.start != 0 || !(in_elements || stops_short) {
        return None;
    }
    let message = format!(
        "only {taken} of the {} bytes that `{}` wrote to {} are copied back",
        output.bytes,
        output.launch.kernel.name,
        name(buffer)
    );
    let finding = Finding::error(Mode::ResultNotCopied, message)
        .rated(if !in_elements && is_first_few(output, taken, element) { Severity::Note } else { Severity::Warning })
        .at(stack, format!("copies {}", amount(taken, "byte")))
        .launched(&output.launch)
        .notes(in_elements.then(|| format!("{taken} is the number of elements, but the call counts bytes")))
        .notes((taken == 8 && !in_elements).then(|| "8 is what `sizeof` gives for a pointer".into()))
        .note("the rest of the host's array keeps its old values")
        .fix("copy `count * sizeof(element)` bytes");
    Some(finding)
}
