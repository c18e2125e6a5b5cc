//! Turns a launch's incidents into findings, with each cause ahead of what it led to.

use super::access::kind;
use super::incident::{Incident, Incidents, Kind, Object};
use super::sample::Sample;
use super::scene::Scene;
use super::{barrier, race, stray, uninitialized, warp};
use crate::checks::ledger::{Cause, Ledger};
use crate::evidence::{Action, BufferId, CudaError};
use crate::findings::{Finding, Mode, TouchKind, amount};

/// What a launch's findings account for.
#[derive(Default)]
pub(in crate::checks) struct Verdict {
    /// Why the kernel died or never finished.
    pub fatal: Option<Cause>,
    /// The buffers whose later troubles follow from a finding.
    pub spoiled: Vec<(BufferId, Cause)>,
}

pub(super) fn reach(incidents: &Incidents, sample: &Sample, scene: Scene, ledger: &mut Ledger) -> Verdict {
    let mut verdict = Verdict::default();
    // The objects whose unwritten bytes are already accounted for.
    let mut blamed: Vec<(Object, Cause)> = Vec::new();
    let earlier =
        |group: &[Incident]| scene.buffer(group[0].key.object).and_then(|buffer| scene.contents.spoiled(buffer.id));

    for (finding, group) in stray::describe(incidents, scene) {
        // A copy that was too long for its buffer has already shown that the buffer is too small.
        let explained = earlier(&group)
            .filter(|&cause| finding.mode == Mode::OutOfBounds && ledger.finding(cause).mode == Mode::BadCopy);
        let cause = ledger.file_unless(explained, finding);
        verdict.fatal =
            verdict.fatal.or(scene.ending.fault.filter(|&fault| fault != CudaError::ASSERT).and(Some(cause)));
        for incident in group.iter().filter(|incident| {
            incident.key.kind == Kind::Freed || kind(scene.site(incident.key.site)) != TouchKind::Read
        }) {
            blamed.push((incident.key.object, cause));
            verdict.spoiled.extend(scene.buffer(incident.key.object).map(|buffer| (buffer.id, cause)));
        }
    }

    let mut out_of_step = None;
    for (finding, group) in barrier::describe(incidents, scene).into_iter().chain(warp::describe(incidents, scene)) {
        let (mode, cause) = (finding.mode, ledger.file(finding));
        out_of_step = out_of_step.or((mode == Mode::DivergentBarrier).then_some(cause));
        verdict.fatal =
            verdict.fatal.or(group.iter().any(|incident| incident.key.kind == Kind::Stuck).then_some(cause));
    }

    // A read that comes too early finds nothing written, and then the race is the mistake. It is
    // not when the read belongs to an update of something that never had a value.
    let races = race::describe(incidents, sample, scene);
    let is_early = |read: &Incident, race: &Incident| {
        let cleared_elsewhere = race
            .sites()
            .any(|site| kind(scene.site(site)) == TouchKind::Write && scene.line(site) != scene.line(read.key.site));
        let in_shared = matches!(read.key.object, Object::Shared(_));
        race.key.object == read.key.object
            && (in_shared || cleared_elsewhere || !uninitialized::accumulates(read, scene))
    };
    let (early, unwritten): (Vec<_>, Vec<_>) =
        uninitialized::describe(incidents, scene).into_iter().partition(|(_, reads)| {
            races.iter().flat_map(|race| &race.1).any(|race| reads.iter().any(|read| is_early(read, race)))
        });
    let blame = |blamed: &[(Object, Cause)], group: &[Incident]| {
        blamed.iter().find(|blamed| blamed.0 == group[0].key.object).map(|blamed| blamed.1)
    };
    for (finding, group) in unwritten {
        let in_shared = matches!(group[0].key.object, Object::Shared(_));
        let cause = ledger
            .file_unless(blame(&blamed, &group).or(earlier(&group)).or(out_of_step.filter(|_| in_shared)), finding);
        verdict.spoiled.extend(scene.buffer(group[0].key.object).map(|buffer| (buffer.id, cause)));
    }
    blamed.clear();
    for (finding, group) in races {
        let cause = ledger.file_unless(out_of_step, finding);
        blamed.extend(group.iter().map(|incident| (incident.key.object, cause)));
    }
    for (finding, group) in early {
        ledger.file_unless(blame(&blamed, &group), finding);
    }

    for group in incidents.groups(|incident| incident.key.kind == Kind::Abort, |a, b| scene.share_a_line(a, b)) {
        let cause = ledger.file(abort(&group, scene));
        verdict.fatal = verdict.fatal.or(Some(cause));
    }
    let polls = |incident: &Incident| incident.key.kind == Kind::Stuck && scene.site(incident.key.site).size > 0;
    if let Some(group) = incidents.groups(polls, |_, _| true).pop() {
        verdict.fatal = Some(ledger.file(endless_wait(&group, scene)));
    }
    if let Some(fault) = scene.ending.fault
        && verdict.fatal.is_none()
    {
        verdict.fatal = Some(ledger.file(unexplained(fault, scene)));
    }
    verdict
}

fn abort(group: &[Incident], scene: Scene) -> Finding {
    let asserted = scene.site(group[0].key.site).action == Action::Assert;
    let message = format!("{} in {}", if asserted { "an assertion fails" } else { "a thread traps" }, scene.kernel());
    scene
        .label(Finding::error(Mode::DeviceAssert, message), group, |incident| {
            format!("{} stops here", scene.thread(incident.example.thread))
        })
        .launched(scene.launch())
        .note(format!(
            "one such thread ends the whole launch, with all {} and their unfinished results",
            amount(scene.launch().shape.threads(), "thread")
        ))
        .fix("find why the condition is false for this thread's index or input")
}

fn endless_wait(group: &[Incident], scene: Scene) -> Finding {
    let message = format!("{} can never finish: its threads wait for a value that nobody will write", scene.kernel());
    scene
        .label(Finding::error(Mode::Hang, message), group, |incident| {
            format!("{} waits here", scene.thread(incident.example.thread))
        })
        .launched(scene.launch())
        .note("blocks that do not fit on the GPU start only when others end, so they cannot be waited for")
        .fix("release every lock that is taken, and raise the flag before anything waits for it")
}

/// A fault that no recorded access accounts for.
fn unexplained(fault: CudaError, scene: Scene) -> Finding {
    // A GPU's error for a call into host code varies with the address, so the arguments must tell.
    if scene.launch().pointers().any(|pointer| scene.ending.host_code.iter().any(|code| code.contains(&pointer.0))) {
        return Finding::error(
            Mode::HostPointerOnDevice,
            format!("{} is given the address of a host function", scene.kernel()),
        )
        .launched(scene.launch())
        .line(scene.launch().kernel.location.as_ref(), "in this kernel")
        .note("a function's address taken in host code is that of the host's copy, which a GPU cannot run")
        .fix(
            "keep the pointer in a `__device__` variable and fetch it with `cudaMemcpyFromSymbol`, or pass a functor",
        );
    }
    let mode = match fault {
        CudaError::ASSERT => Mode::DeviceAssert,
        CudaError::MISALIGNED_ADDRESS => Mode::MisalignedAccess,
        CudaError::ILLEGAL_ADDRESS | CudaError::HARDWARE_STACK_ERROR => Mode::OutOfBounds,
        CudaError::INVALID_PC => Mode::HostPointerOnDevice,
        CudaError::LAUNCH_TIMEOUT => Mode::Hang,
        _ => Mode::LaunchFailed,
    };
    Finding::error(mode, format!("{} died with `{fault}`", scene.kernel()))
        .line(scene.launch().kernel.location.as_ref(), "in this kernel")
        .launched(scene.launch())
        .note("none of its loads and stores was seen to stray; a stack overflow or a bad function pointer looks like this")
        .fix("look for recursion that goes too deep, and for calls through pointers taken on the host")
}
