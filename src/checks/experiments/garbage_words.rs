//! Words the findings that only the experiments on garbage can make.

use super::refill::Source;
use crate::checks::kernel::Targets;
use crate::checks::words::{bare_name, name};
use crate::evidence::{Buffer, Launch, Stack};
use crate::findings::{Finding, Mode, Severity};

pub(super) fn reaches_host(finding: Finding, buffer: &Buffer, is_shown: bool) -> Finding {
    finding.notes(is_shown.then(|| format!("tried with other garbage there, the result in {} changes", name(buffer))))
}

pub(super) fn unset_or_cleared(targets: &Targets, buffer: &Buffer) -> Finding {
    let (launch, name) = (&targets.launch, name(buffer));
    let message = format!("`{}` reads elements of {name} that nothing was seen to write", launch.kernel.name);
    Finding::error(Mode::UninitializedRead, message)
        .rated(Severity::Note)
        .about(bare_name(buffer))
        .line(targets.reading_line(buffer.id).first(), "read here")
        .launched(launch)
        .allocated(buffer)
        .note("they are still zero; if host code stored those zeros since the buffer was first used, all is well")
        .fix("otherwise give them a value: this memory is not cleared when it is allocated")
}

pub(super) fn unset_variable(launch: &Launch, source: &Source, stack: &Stack) -> Finding {
    let (what, fix) = match source {
        Source::Heap => {
            ("memory from `malloc` or `new`", "fill it after allocating it, as with `memset` or `new int[n]()`")
        }
        Source::Local => (
            "an element of a local array",
            "give the array its starting values where it is declared, as in `int counts[8] = {};`",
        ),
        _ => ("a variable", "give it a starting value where it is declared, as in `float sum = 0;`"),
    };
    Finding::error(
        Mode::UninitializedRead,
        format!("`{}` uses {what} that was never given a value", launch.kernel.name),
    )
    .at(stack, "used here")
    .launched(launch)
    .note(match source {
        Source::Heap => "the heap is not cleared: a block starts with whatever an earlier one left",
        _ => "a kernel's own variables are not cleared: they start with whatever an earlier thread left",
    })
    .fix(fix)
}
