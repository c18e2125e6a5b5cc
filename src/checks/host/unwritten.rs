//! `unwritten-output` where no launch was shown to be too small: the host copies back bytes that nothing wrote.
//!
//! Borders, triangles and spare room are copied back all the time, and the host's use of them is not seen.
//! So this is a note, unless nothing at all was written, or the way the buffer was filled shows a slip.

use super::contents::Contents;
use crate::checks::coverage;
use crate::checks::words::{bare_name, name, unit};
use crate::evidence::{Buffer, ByteSet, Memory, Stack};
use crate::findings::{Finding, Mode, Severity, amount};

const HARMLESS: &str = "this is harmless if the host ignores those elements, as with a border or spare room";
const CHECK_THE_GUARD: &str =
    "if the host uses them, check the kernel's index and its guard, and the size that it is given";

/// The host has copied `bytes` of a buffer: a finding if nothing wrote some of them.
pub(in crate::checks) fn unwritten_output(
    stack: &Stack,
    buffer: &Buffer,
    bytes: &ByteSet,
    contents: &Contents,
) -> Option<Finding> {
    let (state, defined) =
        (contents.state(buffer.id)?, contents.defined(buffer).filter(|_| buffer.memory == Memory::Device)?);
    let row_ends = buffer
        .pitch
        .into_iter()
        .flat_map(|(width, pitch)| (0..buffer.size / pitch).map(move |row| row * pitch + width..(row + 1) * pitch));
    let row_ends: ByteSet = row_ends.collect();
    let missing = bytes.without(defined).without(&row_ends);
    missing.runs().find(|gap| !buffer.element.as_ref().is_some_and(|element| element.is_padding(gap)))?;

    let (element, name) = (state.widths.element(), name(buffer));
    let copied = bytes.len().min(buffer.payload());
    let lacking = missing.len().div_ceil(element);
    let message = match missing.len() == copied && defined.is_empty() {
        true => format!("{name} is copied back, but nothing wrote to it"),
        false => format!(
            "{lacking} of the {} copied back from {name} {} never written",
            amount(copied / element, unit(element)),
            if lacking == 1 { "was" } else { "were" }
        ),
    };
    let finding = Finding::error(Mode::UnwrittenOutput, message).times(lacking);
    let (finding, is_partly_filled) = contents.explain_gaps(finding, buffer, state.widths);
    let first =
        format!("the first that is missing is {}", contents.layouts.element_name(buffer, missing.first()?, element));
    let finding = match (is_partly_filled, &state.given_to) {
        (true, _) if state.written.overlaps(&row_ends) => {
            let (cause, note) = coverage::width_as_pitch(buffer, &state.written, "the kernel").unzip();
            let note = note.unwrap_or("the kernel writes into the padding at the end of its rows".into());
            finding.note(first).note(note).caused_by(cause).fix(coverage::PITCHED)
        }
        (true, _) if contents.was_filled_in_elements(buffer, element) => finding.rated(Severity::Warning).note(first),
        (true, _) if missing.len() == copied => finding
            .rated(Severity::Warning)
            .note(format!("what was written lies in another part of {name}"))
            .fix("copy from the part that the kernel writes"),
        (true, _) => as_note(finding.note(first)),
        (false, Some(launch)) if state.is_optional && state.is_sole_result => finding
            .rated(Severity::Warning)
            .launched(launch)
            .note(format!("`{}` stores to {name} only for some inputs, and did not for this one", launch.kernel.name))
            .fix(format!("give {name} its starting value before the launch, with `cudaMemset` or `cudaMemcpy`")),
        (false, Some(launch)) => finding
            .rated(if state.is_optional { Severity::Note } else { Severity::Error })
            .launched(launch)
            .note(format!("`{}` was given {name}, but none of its threads stored anything there", launch.kernel.name))
            .notes(coverage::unused_axes(launch))
            .fix("check the order of the kernel's arguments, and that its guard lets threads through"),
        (false, None) => finding
            .note(format!("no kernel was given {name} before this copy"))
            .fix("copy from the buffer that the kernel writes, after its launch"),
    };
    let finding = finding.at(stack, "copied back here").allocated(buffer);
    Some(finding.note("fresh device memory usually reads as zero, and nothing raises an error"))
}

/// The same for a buffer that was filled first, if kernels only stored to its start and the copy goes on past that.
pub(in crate::checks) fn untouched_end(
    stack: &Stack,
    buffer: &Buffer,
    bytes: &ByteSet,
    contents: &Contents,
) -> Option<Finding> {
    let state = contents.state(buffer.id).filter(|_| contents.is_followed(buffer))?;
    let (output, upload, written) = (state.output.as_ref()?, state.upload.as_ref()?, state.written.len());
    let is_plain_start = state.written.covers(0..written) && state.read.is_empty() && !state.has_atomics;
    (is_plain_start
        && bytes.covers(0..written + 1)
        && output.producer.launch().is_some_and(|launch| !launch.kernel.library))
    .then_some(())?;

    let (element, kernel) = (state.widths.element(), output.producer.name());
    let (lacking, copied) = ((bytes.len() - written).div_ceil(element), amount(bytes.len() / element, unit(element)));
    let message =
        format!("`{kernel}` never writes the last {lacking} of the {copied} copied back from {}", name(buffer));
    let finding = Finding::error(Mode::UnwrittenOutput, message)
        .times(lacking)
        .line(output.line.first(), format!("`{kernel}` writes the first {}", written / element))
        .produced_by(&output.producer)
        .about(bare_name(buffer))
        .line(upload.first(), "the rest keep what they were given here")
        .line(stack.first(), "copied back here");
    Some(as_note(finding))
}

fn as_note(finding: Finding) -> Finding {
    finding.rated(Severity::Note).note(HARMLESS).fix(CHECK_THE_GUARD)
}
