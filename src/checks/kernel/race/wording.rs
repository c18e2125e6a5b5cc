//! `global-race` and `shared-race`, in words.

use super::conflict::Excuse;
use crate::checks::coverage;
use crate::checks::kernel::access::{kind, verb};
use crate::checks::kernel::context::LaunchContext;
use crate::checks::kernel::incident::{Distance, Example, Incident, Incidents, Kind, MemoryObject};
use crate::checks::kernel::sample::AccessSample;
use crate::checks::words;
use crate::evidence::{Action, Look, Origin, Scope, Site, SiteId};
use crate::findings::{Cause, Finding, Mode, TouchKind};

/// One race between two sites.
#[derive(Clone, Copy)]
struct Pair<'a> {
    incident: &'a Incident,
    earlier: SiteId,
    reach: Distance,
}

impl<'a> Pair<'a> {
    fn of(incident: &'a Incident) -> Option<Self> {
        let Kind::Race(earlier, reach) = incident.key.kind else { return None };
        Some(Self { incident, earlier, reach })
    }

    fn has(self, wanted: TouchKind, context: LaunchContext) -> bool {
        self.incident.sites().any(|site| kind(context.site(site)) == wanted)
    }

    /// Whether an atomic shares its line with a read that comes after it, and so is none of its operands.
    fn has_moved_read(self, context: LaunchContext) -> bool {
        let sites = [self.earlier, self.incident.key.site];
        let on_line = |site: &&Site| site.stack.first() == context.line(self.earlier);
        let first = context.targets.aimed_at(self.incident.key.object).find(on_line);
        context.line(sites[0]) == context.line(sites[1])
            && self.has(TouchKind::Atomic, context)
            && self.has(TouchKind::Read, context)
            && first.is_some_and(|site| kind(site) == TouchKind::Atomic)
    }
}

pub(in crate::checks::kernel) fn mode(object: MemoryObject) -> Mode {
    if matches!(object, MemoryObject::Shared(_)) { Mode::SharedRace } else { Mode::GlobalRace }
}

/// A finding for each set of lines that race with one another, with the incidents behind it.
pub(in crate::checks::kernel) fn describe(
    incidents: &Incidents,
    sample: &AccessSample,
    context: LaunchContext,
) -> Vec<(Finding, Vec<Incident>)> {
    let is_shared = |incident: &Incident| matches!(incident.key.object, MemoryObject::Shared(_));
    let related = |a: &Incident, b: &Incident| is_shared(a) == is_shared(b) && context.share_a_line(a, b);
    let groups = incidents.groups(|incident| Pair::of(incident).is_some(), related);
    groups.into_iter().filter_map(|group| Some((finding(&group, incidents, sample, context)?, group))).collect()
}

fn finding(group: &[Incident], all: &Incidents, sample: &AccessSample, context: LaunchContext) -> Option<Finding> {
    let pairs: Vec<_> = group.iter().filter_map(Pair::of).collect();
    let is_early = |pair: &&Pair| context.site(pair.earlier).deferred && !context.site(pair.incident.key.site).deferred;
    if let Some(&early) = pairs.iter().find(is_early) {
        return Some(unfinished_copy(early, group, context));
    }
    let reach = pairs.iter().map(|pair| pair.reach).max()?;
    // Several writers to an element that is also read: each adds to a value that is out of date.
    let rivals = |object: MemoryObject| {
        let clash = |pair: &Pair| pair.incident.key.object == object && !pair.has(TouchKind::Read, context);
        pairs.iter().any(clash)
            || all.iter().any(|incident| {
                matches!(incident.key.kind, Kind::Excused(_, Excuse::SameValue)) && incident.key.object == object
            })
    };
    let reads = pairs.iter().filter(|pair| pair.has(TouchKind::Read, context));
    let update = reads.clone().find(|pair| !pair.has(TouchKind::Atomic, context) && rivals(pair.incident.key.object));
    let shown =
        *update.or(reads.clone().find(|pair| pair.reach == reach)).or(pairs.iter().find(|pair| pair.reach == reach))?;

    let (incident, launch) = (shown.incident, context.launch());
    let object = incident.key.object;
    let (name, element) = (context.name(object), context.element(incident));
    let message = match (update, shown.has(TouchKind::Read, context)) {
        (Some(_), _) => format!("threads update {name} at the same time, so updates can be lost"),
        (None, true) => format!("threads read {name} while others write it"),
        (None, false) if shown.has(TouchKind::Write, context) && shown.has(TouchKind::Atomic, context) => {
            format!("threads overwrite {name} while others update it atomically")
        }
        (None, false) => format!("several threads write the same element of {name}, with nothing to order them"),
    };
    let mut finding = Finding::error(mode(object), message)
        .about(context.known_name(object))
        .times(group.iter().map(|incident| incident.count).max()?.max(context.total(&group[..1])));
    let ([one, other], story) = sample.story(incident, shown.earlier, context);
    finding.story = story;

    let describe_access = |site, thread| format!("{} {}", context.thread(thread), verb(context.site(site)));
    let (first, second) = (describe_access(shown.earlier, one), describe_access(incident.key.site, other));
    finding = match context.line(shown.earlier) == context.line(incident.key.site) {
        true if shown.has_moved_read(context) => finding
            .at(&context.site(incident.key.site).stack, "updated here, and read here or further down")
            .note("the compiler can move a read up from a later line, and then counts it as part of this one"),
        true => finding.at(&context.site(incident.key.site).stack, "both accesses are here"),
        false => finding
            .at(&context.site(shown.earlier).stack, format!("{first} {element}"))
            .at(&context.site(incident.key.site).stack, format!("{second} it")),
    };
    for site in group.iter().flat_map(Incident::sites) {
        finding = finding.line(context.line(site), "this line races too");
    }
    finding = finding.launched(launch).note(format!("{first} {element} and {second} it, and either can come first"));

    let mut names: Vec<_> =
        group.iter().map(|incident| context.name(incident.key.object)).filter(|other| *other != name).collect();
    names.sort();
    names.dedup();
    finding = finding.notes((!names.is_empty()).then(|| format!("the same goes for {}", words::list(&names))));
    Some(advise(finding, shown, reach, update.is_some(), context))
}

/// An access to what a `cp.async` may not have written yet.
fn unfinished_copy(Pair { incident, earlier, .. }: Pair, group: &[Incident], context: LaunchContext) -> Finding {
    let (object, site, Example { thread, other, .. }) = (incident.key.object, incident.key.site, incident.example);
    let message = format!("threads use {} while an asynchronous copy may still be filling it", context.name(object));
    let wait = "wait for the copy first, as with `__pipeline_commit()` and `__pipeline_wait_prior(0)`";
    let finding = Finding::error(mode(object), message)
        .about(context.known_name(object))
        .times(context.total(group))
        .at(
            &context.site(earlier).stack,
            format!("{} starts to copy into {}", context.thread(other), context.element(incident)),
        )
        .at(&context.site(site).stack, format!("{} {} it", context.thread(thread), verb(context.site(site))))
        .launched(context.launch());
    if context.launch().kernel.sites.iter().any(|site| site.deferred && site.mbarrier) {
        return finding
            .note("a copy that reports to a barrier object is over only for those who have waited there for its phase")
            .fix("wait at the copy's barrier or pipeline first, and for the right phase; `__syncthreads()` is no such wait");
    }
    finding.note("a copy ends only when its own thread waits for it, and a barrier is no such wait").fix(
        match group.iter().all(|each| each.example.thread == each.example.other) {
            true => wait.into(),
            false => format!("{wait}, and have `__syncthreads()` come after that wait"),
        },
    )
}

/// Says why nothing orders the accesses, and what would.
fn advise(finding: Finding, shown: Pair, reach: Distance, update: bool, context: LaunchContext) -> Finding {
    let kernel = &context.launch().kernel;
    let has = |wanted: fn(&Action) -> bool| kernel.sites.iter().any(|site| wanted(&site.action));
    let narrow = |action: &Action| {
        matches!(action, Action::Fence { scope: Scope::Block, .. } | Action::Atomic { scope: Scope::Block, .. })
    };
    let signals = has(|action| match action {
        Action::Atomic { returns, .. } => *returns,
        Action::Load { polls, .. } => *polls,
        _ => false,
    });

    let is_dynamic =
        matches!(shown.incident.key.object, MemoryObject::Shared(index) if context.targets.shared[index].dynamic);
    if is_dynamic
        && let [Some(one), Some(other)] =
            [shown.earlier, shown.incident.key.site].map(|site| context.targets.target(site))
        && one != other
    {
        return finding
            .note(format!("{} and {} are the same memory: every `extern __shared__` array starts at the same address", context.name(one), context.name(other)))
            .fix("declare one `extern __shared__` array, and let the second be a pointer to where the first one's elements end");
    }
    if reach == Distance::Grid && has(narrow) {
        return finding
            .note("the kernel uses an atomic or a fence of block scope, which means nothing to threads of other blocks")
            .fix("use the device-wide form: `atomicAdd` for `atomicAdd_block`, `__threadfence()` for `__threadfence_block()`");
    }
    let looks = |site| matches!(context.site(site).action, Action::Load { look, .. } if look == Some(Look::Trusted));
    if shown.has(TouchKind::Atomic, context) && shown.incident.sites().any(looks) {
        return finding
            .note("the read and the atomic are two steps, so several threads can act on the same old value")
            .fix("decide by the value that the atomic returns, and repeat an `atomicCAS` until it returns the value expected");
    }
    // A lock's holder that fences only after taking it.
    let only_acquires = kernel.publishes()
        && !has(|action| matches!(action, Action::Fence { follows_wait: false, .. }))
        && kernel.sites.iter().filter_map(|site| site.ordering()).all(|(order, _)| !order.releases());
    if only_acquires && shown.incident.sites().all(|site| kind(context.site(site)) != TouchKind::Atomic) {
        return finding
            .note(
                "the kernel fences after it takes a lock or sees a flag, but not before it gives one up or raises one",
            )
            .fix("put `__threadfence()` between the last access to the data and the release of the lock or flag");
    }
    let finding = finding
        .notes((signals && !kernel.publishes()).then(|| "an atomic or a flag does not order the other accesses around it: a lock or a hand-over needs a `__threadfence()` between the data and the flag".into()))
        .notes((reach == Distance::Grid && has(|action| matches!(action, Action::Barrier { .. }))).then(|| "`__syncthreads()` waits for one block only; blocks run in any order".into()));

    // Threads that the kernel cannot tell apart repeat one another, and an atomic would only count that work twice.
    let unused = coverage::unused_axis(context.launch());
    if matches!(unused, Some(Cause::UnusedBlockAxis { .. }))
        && kernel.thread_axes.contains(&true)
        && (update || !shown.has(TouchKind::Read, context))
    {
        return finding.notes(coverage::unused_axes(context.launch())).caused_by(unused).fix(coverage::MISMATCHED);
    }
    if update {
        let store = shown.incident.sites().find(|&site| kind(context.site(site)) == TouchKind::Write);
        return finding
            .caused_by(Cause::LostUpdate { line: store.and_then(|site| context.line(site)).cloned() })
            .note("an update is a read and then a write; threads that read the same old value overwrite one another's results")
            .fix("make the update one step, with `atomicAdd` or another atomic, and set any starting value before the launch");
    }
    if kernel.library {
        return finding.note("the library calls the functor for many elements at once, in any order").fix(
            "let each call write only its own element, and read from a different buffer than the one being written",
        );
    }
    if !shown.has(TouchKind::Read, context) && !shown.has(TouchKind::Atomic, context) {
        let is_one_line = context.line(shown.earlier) == context.line(shown.incident.key.site);
        let one_writer = match (reach, is_one_line) {
            (Distance::Grid, _) => {
                "give each thread an element of its own; or, to combine their values, set the starting value before the launch and use only atomics such as `atomicAdd`"
            }
            (_, true) => "give each thread an element of its own, or let one thread do the write",
            (_, false) => {
                "give each thread an element of its own, or put `__syncthreads()` between the writes if the second is meant to replace the first"
            }
        };
        return finding
            .notes(coverage::unused_axes(context.launch()))
            .note("which value is left is a matter of timing")
            .fix(one_writer);
    }
    let sites = [shown.earlier, shown.incident.key.site];
    if shown.has(TouchKind::Atomic, context) && shown.has(TouchKind::Read, context) && reach == Distance::Grid {
        let later = if context.launch().shape.cooperative { "after `grid.sync()`" } else { "in a later launch" };
        return finding.fix(format!(
            "for a place of the thread's own, use the value that the atomic returns; for the final value, read it {later}"
        ));
    }
    if shown.has_moved_read(context) {
        return finding.fix(format!(
            "put `__syncthreads()` after the last atomic and before {} is read, where every thread of the block reaches it",
            context.name(shown.incident.key.object)
        ));
    }
    if let Some(buffer) = context.buffer(shown.incident.key.object)
        && let [Some(one), Some(other)] = sites.map(|site| context.site(site).origin.as_ref())
        && matches!((one, other), (Origin::Argument(_), Origin::Argument(_)))
        && one != other
    {
        return finding
            .note(format!("the kernel is given {} twice, as its input and as its output", words::name(buffer)))
            .fix(
                "give it two buffers; to exchange their roles between steps, swap both pointers, as `std::swap` does",
            );
    }
    // The compiler may lay a branch out after what follows it, so the kernel's own lines give the order.
    let mut in_order = sites;
    in_order.sort_by_key(|&site| (context.site(site).stack.last().map(|outer| outer.line), site));
    let lines = context.line(in_order[0]).cloned().zip(context.line(in_order[1]).cloned());
    let barrier =
        lines.filter(|_| reach != Distance::Grid).map(|(after, before)| Cause::MissingBarrier { after, before });
    let finding = finding.caused_by(barrier);
    match reach {
        Distance::Warp => finding
            .note("these threads share a warp and often run in step, so the answer can be right by luck; since Volta nothing promises it")
            .fix("put `__syncthreads()` or `__syncwarp()` between the two accesses: read into a variable, wait, then write"),
        Distance::Block => finding
            .note("warps run at their own pace, so the result can change from run to run")
            .fix(match context.line(sites[0]) == context.line(sites[1]) {
                true => "split the line with `__syncthreads()`, where every thread of the block reaches it: read into a variable, wait, then write",
                false => "put `__syncthreads()` between the two accesses, where every thread of the block reaches it",
            }),
        Distance::Grid if !shown.has(TouchKind::Read, context) => finding
            .note("a block that starts late wipes out what earlier blocks have added")
            .fix("set the starting value before the launch, with `cudaMemset`, and use only atomics in the kernel"),
        Distance::Grid if context.launch().shape.cooperative => {
            finding.fix("put `grid.sync()` between the two accesses, where every thread of the grid reaches it")
        }
        Distance::Grid => {
            finding.fix("split the work into two launches, or write to a different buffer than the one being read")
        }
    }
}
