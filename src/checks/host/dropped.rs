//! `result-not-copied`: a kernel's output is dropped with nobody having read it.
//!
//! It is a warning when one of these holds, and otherwise a note:
//!
//! - Nothing that the kernel computed ever reaches the host. A trial or a clearing beside other results is excused.
//! - Of two buffers that swap roles, all that the host ever fetches is the step before the last.
//! - The copy back stops short of the host's array, and its size is a count of elements or that of a wrong type.

use rustc_hash::FxHashSet;

use super::contents::{Contents, POINTER};
use super::results::{Fetch, Holder, Output, Results};
use crate::checks::words::{bare_name, name, unit};
use crate::evidence::{Address, Buffer, BufferId, Buffers};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

impl Results {
    /// A finding for each output that was dropped, with its buffer and kernel. Those of one kernel stand together.
    pub fn dropped(
        &self,
        contents: &Contents,
        buffers: &Buffers,
        holds_zeros: impl Fn(BufferId) -> bool,
    ) -> Vec<(BufferId, Address, Finding)> {
        let (useful, mut found) = (self.useful_kernels(), Vec::new());
        for buffer in buffers.iter().filter(|buffer| !contents.is_blind() && !buffer.memory.is_host_visible()) {
            let Some((holder, state)) = self.holders.get(&buffer.id).zip(contents.state(buffer.id)) else { continue };
            for output in holder.outputs.iter().filter(|each| each.is_left() && !each.producer.is_library_kernel()) {
                let element = state.widths.element();
                let finding = match &output.fetched {
                    Some(fetch) => partly(buffer, output, fetch, element),
                    None => self.rate(
                        wholly(buffer, output, element),
                        (buffer, output),
                        &useful,
                        buffers,
                        holds_zeros(buffer.id),
                    ),
                };
                found.extend(finding.map(|finding| (output.number, (buffer.id, output.producer.function(), finding))));
            }
        }
        found.sort_by_key(|&(number, _)| number);
        found.into_iter().map(|(_, found)| found).collect()
    }

    /// How grave it is that none of an output was fetched.
    fn rate(
        &self,
        finding: Finding,
        (buffer, output): (&Buffer, &Output),
        useful: &FxHashSet<Address>,
        buffers: &Buffers,
        holds_zeros: bool,
    ) -> Option<Finding> {
        let (function, kernel) = (output.producer.function(), output.producer.name());
        let (severity, note) = if let Some(input) = self.fetched_instead(buffer, output, buffers) {
            let note = "is copied back instead, and holds the step before: the last launch only read it";
            let is_only_fetch = self.kernels[&function].fetched.is_some_and(|[first, last]| first == last);
            (if is_only_fetch { Severity::Warning } else { Severity::Note }, format!("{} {note}", name(input)))
        } else if useful.contains(&function) {
            (!self.holders[&buffer.id].is_state).then_some(())?;
            (Severity::Note, "other results of this kernel do reach the host".into())
        } else if self.is_trial(function) && !useful.is_empty() {
            (Severity::Note, format!("this is harmless if `{kernel}` runs only to warm up, or to be timed"))
        } else if holds_zeros && !self.kernels[&function].has_input && !useful.is_empty() {
            (Severity::Note, format!("this is harmless if `{kernel}` only clears it for later use"))
        } else {
            (Severity::Warning, format!("nothing that `{kernel}` computed ever reaches the host"))
        };
        Some(finding.rated(severity).note(note))
    }

    /// Of two buffers that swap roles at each step, the one that the host took after the last launch had only read it.
    fn fetched_instead<'a>(&self, buffer: &Buffer, output: &Output, buffers: &'a Buffers) -> Option<&'a Buffer> {
        let (function, launch) = (output.producer.function(), output.producer.launch()?);
        let is_step_before = |before: &Output| {
            before.producer.function() == function
                && before.number < output.number
                && before.fetched.as_ref().is_some_and(|fetch| fetch.after >= output.number)
        };
        let is_input = |holder: &Holder| holder.last_read == output.number && holder.outputs.iter().any(is_step_before);
        launch
            .given(buffers)
            .find(|other| other.size == buffer.size && self.holders.get(&other.id).is_some_and(is_input))
    }
}

fn wholly(buffer: &Buffer, output: &Output, element: u64) -> Finding {
    let (kernel, name) = (output.producer.name(), name(buffer));
    let written = format!("{} written here", amount(output.offered.div_ceil(element), unit(element)));
    let copy = match buffer.symbol {
        Some(_) => "`cudaMemcpyFromSymbol`",
        None => "`cudaMemcpy(host, device, bytes, cudaMemcpyDeviceToHost)`",
    };
    Finding::error(Mode::ResultNotCopied, format!("what `{kernel}` wrote to {name} is never copied back"))
        .about(bare_name(buffer))
        .produced_by(&output.producer)
        .line(output.line.first(), written)
        .line(output.overwritten.as_ref().and_then(|stack| stack.first()), "overwritten here, unread")
        .line(buffer.freed.as_ref().and_then(|stack| stack.first()), "freed here, unread")
        .note("the device has its own memory: the host's array keeps its old values until the result is copied into it")
        .fix(format!("after the launch, fetch {name} with {copy}"))
}

/// A copy that starts at the beginning of an output and stops short of its end.
fn partly(buffer: &Buffer, output: &Output, fetch: &Fetch, element: u64) -> Option<Finding> {
    (fetch.start == 0).then_some(())?;
    let (taken, kernel) = (fetch.taken, output.producer.name());
    let element = buffer.element.as_ref().map_or(element, |declared| declared.size.max(element));
    // A kernel may skip a border or some fields of each struct, and the host still wants the whole buffer.
    let slip = [output.offered, buffer.size].into_iter().find_map(|all| Some((all, wrong_size(fetch, all, element)?)));
    let all = slip.as_ref().map_or(output.offered, |&(all, _)| all);
    (slip.is_some() || taken + output.unread.len() == all).then_some(())?;
    let message = format!("only {taken} of the {all} bytes that `{kernel}` wrote to {} are copied back", name(buffer));
    let finding = Finding::error(Mode::ResultNotCopied, message)
        .about(bare_name(buffer))
        .at(&fetch.stack, format!("copies {}", amount(taken, "byte")))
        .produced_by(&output.producer);
    let finding = match slip {
        Some((_, (note, cause))) => {
            finding.rated(Severity::Warning).note(note).caused_by(cause).fix("copy `count * sizeof(element)` bytes")
        }
        None => finding.rated(Severity::Note).fix("if all of it is wanted, copy `count * sizeof(element)` bytes"),
    };
    Some(finding.note("the rest of the host's array keeps its old values"))
}

/// The slip that would make a copy of `all` bytes as short as this one: a note, and its cause.
fn wrong_size(fetch: &Fetch, all: u64, element: u64) -> Option<(String, Option<Cause>)> {
    const FLOAT: u64 = 4;
    const VECTOR: u64 = 3 * POINTER;
    let (taken, line, fits) = (fetch.taken, fetch.stack.first().cloned(), fetch.room == Some(all));
    if element > 1 && taken * element == all && fetch.room != Some(taken) {
        let note = format!("{taken} is the number of elements, but the call counts bytes");
        Some((note, Some(Cause::SizeInElements { line, element })))
    } else if fits && taken != element && [POINTER, VECTOR].contains(&taken) {
        let handle = if taken == POINTER { "a pointer" } else { "a `std::vector`" };
        let note = format!("{taken} is what `sizeof` gives for {handle}, and the host has room for all {all}");
        Some((note, Some(Cause::SizeOfPointer { line, needed: all })))
    } else if fits && element > FLOAT && taken * element == all * FLOAT {
        Some((format!("that is {FLOAT} bytes for each element, as for `int` or `float`, but each has {element}"), None))
    } else {
        None
    }
}
