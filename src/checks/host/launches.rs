//! Launches that never start: `launch-failed` and `no-kernel-image`.

use std::sync::Arc;

use crate::checks::log::{FindingId, FindingLog};
use crate::checks::words::list;
use crate::evidence::{Address, Call, CudaError, Image, Launch, LaunchRequest, Limits, Op};
use crate::findings::{Axis, Cause, Finding, Mode, Severity, amount};

/// Why `launch`, or a call that needs its module, was refused with `error`.
pub(in crate::checks) fn refusal(call: &Call, launch: Option<&Launch>, error: CudaError, limits: &Limits) -> Finding {
    let refused =
        |mode, message: String| Finding::error(mode, message).at(&call.stack, format!("refused with `{error}`"));
    if error.means_no_image() {
        let subject = launch.map_or("the program".into(), |launch| format!("`{}`", launch.kernel.name));
        let device = format!("sm_{}", limits.architecture);
        let images = launch.map_or(&[][..], |launch| &launch.images);
        let too_new =
            images.iter().any(|image| Image { ptx_version: image.ptx_version.map(|_| 0), ..*image }.runs_on(limits));
        let built: Vec<_> = images.iter().map(|image| format!("`{image}`")).collect();
        let finding = match too_new || error == CudaError::UNSUPPORTED_PTX_VERSION {
            true => refused(
                Mode::NoKernelImage,
                format!("{subject} was built by a toolkit that is newer than the driver"),
            )
            .fix(format!(
                "update the driver, or build machine code with `-arch={device}`; `pitfalls doctor` shows the versions"
            )),
            false => refused(Mode::NoKernelImage, format!("{subject} was not built for this GPU, which is {device}"))
                .fix(format!(
                    "build with `-arch={device}` or `-arch=native`; `pitfalls doctor` gives the flag for your GPU"
                )),
        };
        let finding = launch.into_iter().fold(finding, Finding::of_launch);
        return finding.notes((!built.is_empty()).then(|| format!("the build holds only {}", list(&built))));
    }
    let Some(launch) = launch else {
        return refused(Mode::LaunchFailed, "what is launched here is not a kernel".into())
            .fix("launch a `__global__` function");
    };
    let (reason, fix) = broken_limit(launch, limits).unwrap_or_else(|| match error {
        CudaError::LAUNCH_OUT_OF_RESOURCES => {
            ("a block needs more registers than the GPU has".into(), "launch fewer threads in each block")
        }
        CudaError::COOPERATIVE_LAUNCH_TOO_LARGE => {
            ("its blocks cannot all run at once".into(), "launch no more blocks than the occupancy allows")
        }
        CudaError::INVALID_RESOURCE_HANDLE => {
            ("its stream does not exist".into(), "create the stream first, and destroy it last")
        }
        _ => (error.message().unwrap_or("the runtime refused it").into(), "check the launch's shape and arguments"),
    });
    Finding::error(Mode::LaunchFailed, format!("`{}` never ran: {reason}", launch.kernel.name))
        .of_launch(launch)
        .at(&call.stack, format!("`{}` is refused", launch.shape))
        .caused_by(cause(launch, limits))
        .fix(format!("{fix}; and call `cudaGetLastError()` after every launch"))
}

fn cause(launch: &Launch, limits: &Limits) -> Option<Cause> {
    let empty = launch.shape.grid.0.iter().position(|&side| side == 0);
    let rounded_down = empty.map(|axis| Cause::GridTooSmall { axis: Axis::ALL[axis], rounded_down: true });
    is_exchanged(launch, limits).then_some(Cause::GridAndBlockExchanged).or(rounded_down)
}

fn most_threads(launch: &Launch, limits: &Limits) -> u32 {
    launch.kernel.max_threads.map_or(limits.threads, |bound| bound.min(limits.threads))
}

/// Whether the block is too large and no whole number of warps, while the grid would make a usual block.
fn is_exchanged(launch: &Launch, limits: &Limits) -> bool {
    let (blocks, threads) = (launch.shape.grid.count(), launch.shape.block.count());
    let most = most_threads(launch, limits).into();
    threads > most && !threads.is_multiple_of(32) && (1..=most).contains(&blocks) && blocks.is_multiple_of(32)
}

fn broken_limit(launch: &Launch, limits: &Limits) -> Option<(String, &'static str)> {
    const ROUND_UP: &str = "integer division rounds down, so round up with `(n + threads - 1) / threads`";
    const MORE_BLOCKS: &str = "use more blocks of fewer threads, such as 256";
    let (shape, kernel) = (launch.shape, &launch.kernel);
    let threads = shape.block.count();
    let most = most_threads(launch, limits);
    if threads > most.into() {
        let whose = if most < limits.threads { "its `__launch_bounds__` allow" } else { "the limit is" };
        return Some((
            format!("a block of {threads} threads is too large; {whose} {most}"),
            if is_exchanged(launch, limits) { "the grid comes first and the block second" } else { MORE_BLOCKS },
        ));
    }
    for (whole, member, extent, limit) in
        [("grid", "block", shape.grid, limits.grid), ("block", "thread", shape.block, limits.block)]
    {
        for (axis, (side, limit)) in "xyz".chars().zip(extent.0.into_iter().zip(limit.0)) {
            if side == 0 {
                return Some((format!("the {whole} has 0 {member}s along {axis}"), ROUND_UP));
            } else if side > limit {
                return Some((
                    format!("the {whole} has {side} {member}s along {axis}; the limit is {limit}"),
                    "put the long side along x",
                ));
            }
        }
    }
    let shared = shape.shared.saturating_add(kernel.static_shared);
    (shared > limits.shared).then(|| {
        let reason =
            format!("a block asks for {} of shared memory; the limit is {}", amount(shared, "byte"), limits.shared);
        (reason, "use less, or raise the limit with `cudaFuncSetAttribute`")
    })
}

struct Refusal {
    cause: FindingId,
    function: Address,
    error: CudaError,
    /// Whether the program has been told.
    seen: bool,
    /// Whether a synchronising call has since succeeded, and so hidden the error.
    hidden: bool,
    /// Whether the kernel was launched again, and ran, after the program was told.
    retried: bool,
    /// Whether the kernel had just run with the same arguments, as when block sizes are tried in turn.
    had_run: bool,
}

impl Refusal {
    fn is_handled(&self) -> bool {
        self.retried || self.seen && self.had_run
    }
}

/// Follows what a program does about its refused launches.
#[derive(Default)]
pub(in crate::checks) struct Refusals {
    all: Vec<Refusal>,
    /// The latest launch that ran.
    pub latest: Option<Arc<Launch>>,
}

impl Refusals {
    pub fn add(&mut self, cause: FindingId, (request, launch): (LaunchRequest, Option<&Launch>), error: CudaError) {
        self.all.retain(|known| known.cause != cause);
        let LaunchRequest { function, returns_error: seen, .. } = request;
        let had_run = (self.latest.as_ref().zip(launch))
            .is_some_and(|(ran, refused)| ran.function == function && ran.arguments == refused.arguments);
        self.all.push(Refusal { cause, function, error, seen, hidden: false, retried: false, had_run });
    }

    pub fn follow(&mut self, call: &Call) {
        for refusal in &mut self.all {
            match (&call.op, call.result) {
                (Op::LastError { .. }, Err(error)) if error == refusal.error => refusal.seen = true,
                (Op::Synchronize | Op::SynchronizeStream(_), Ok(_)) => refusal.hidden = true,
                (Op::Launch(request), Ok(_)) if request.function == refusal.function && refusal.seen => {
                    refusal.retried = true
                }
                _ => {}
            }
        }
    }

    /// Whether the program has made up for this finding, so that nothing follows from it.
    pub fn is_handled(&self, cause: FindingId) -> bool {
        self.all.iter().any(|refusal| refusal.cause == cause && refusal.is_handled())
    }

    pub fn is_unseen(&self, cause: FindingId) -> bool {
        self.all.iter().any(|refusal| refusal.cause == cause && !refusal.seen)
    }

    /// Adds to each finding what the program did about it.
    pub fn conclude(&self, log: &mut FindingLog) {
        for refusal in &self.all {
            let (finding, error) = (log.finding(refusal.cause), refusal.error);
            if refusal.is_handled() {
                finding.severity = Severity::Note;
            }
            finding.notes.push(match (refusal.retried, refusal.seen, refusal.hidden) {
                (true, ..) => format!("the program saw `{error}`, and launched the kernel again with success"),
                (_, true, _) if refusal.had_run => format!("the program saw `{error}`, and the kernel had just run with the same arguments"),
                (_, true, _) => format!("the program did receive `{error}`"),
                (_, _, true) => format!("the program never saw `{error}`: synchronising succeeds after a refused launch, and only `cudaGetLastError()` tells"),
                _ => format!("the program never saw `{error}`: a launch returns nothing, and only `cudaGetLastError()` tells"),
            });
        }
    }
}
