//! Accesses that miss their object: `out-of-bounds`, `missing-shared-memory`, `use-after-free`,
//! `misaligned-access` and `host-pointer-on-device`.

use super::access::{kind, verb};
use super::context::LaunchContext;
use super::folding::have_same_threads;
use super::host_objects;
use super::incident::{Incident, Incidents, Kind, MemoryObject};
use super::textures;
use crate::checks::source::launch_argument;
use crate::checks::words::{self};
use crate::evidence::{Action, Address, CudaError, Origin};
use crate::findings::{Cause, Finding, Mode, TouchKind, amount};

/// Addresses below this are a null pointer plus an index.
const NEAR_NULL: u64 = 1 << 24;

/// What is wrong with an unsound access of `size` bytes at `offset` in an object of `extent`.
pub(super) fn classify(offset: u64, size: u8, extent: u64) -> Kind {
    if offset.checked_add(size.into()).is_some_and(|end| end <= extent) { Kind::Misaligned } else { Kind::Outside }
}

/// A finding for each mistake, with the incidents behind it.
pub(super) fn describe(incidents: &Incidents, context: LaunchContext) -> Vec<(Finding, Vec<Incident>)> {
    let related = |a: &Incident, b: &Incident| match (a.key.kind, lacks_shared(a, context) == lacks_shared(b, context))
    {
        (kind, alike) if kind != b.key.kind || !alike => false,
        (Kind::Freed, _) => a.key.object == b.key.object,
        (Kind::Unmapped, _) => context.site(a.key.site).origin == context.site(b.key.site).origin,
        _ => a.key.object == b.key.object || context.share_a_line(a, b) || have_same_threads(a, b, context),
    };
    let has_other =
        incidents.iter().any(|incident| matches!(incident.key.kind, Kind::Freed | Kind::Outside | Kind::Misaligned));
    let mut found = Vec::new();
    for group in incidents.groups(|incident| incident.key.kind <= Kind::Misaligned, related) {
        let finding = match group[0].key.kind {
            Kind::Unmapped if textures::miss(&group[0], context).is_some() => textures::describe(&group, context),
            Kind::Unmapped => unmapped(&group, has_other, context),
            Kind::Freed => freed(&group, context),
            Kind::Misaligned => Some(misaligned(&group, context)),
            _ if lacks_shared(&group[0], context) => Some(missing_shared(&group, context)),
            _ => Some(outside(&group, context)),
        };
        found.extend(finding.map(|finding| (finding, group)));
    }
    found
}

fn lacks_shared(incident: &Incident, context: LaunchContext) -> bool {
    matches!(incident.key.object, MemoryObject::Shared(index) if context.targets.shared[index].dynamic)
        && incident.example.offset as i64 >= 0
}

fn missing_shared(group: &[Incident], context: LaunchContext) -> Finding {
    let (name, given) = (context.name(group[0].key.object), context.launch().shape.shared);
    let needed = group
        .iter()
        .map(|incident| incident.furthest as u64 + u64::from(context.site(incident.key.site).size))
        .max()
        .unwrap_or(0);
    let message = match given {
        0 => format!("{name} is `extern __shared__`, but the launch gives it no bytes"),
        _ => format!("{name} is used past the {} of shared memory that the launch gives", amount(given, "byte")),
    };
    let element = u64::from(context.site(group[0].key.site).element);
    let in_elements = (element > 1
        && given > 0
        && needed <= given * element
        && given.is_multiple_of(context.launch().shape.block.count()))
    .then(|| format!("{given} looks like a count of elements; the launch wants bytes, and each element has {element}"));
    context
        .label(Finding::error(Mode::MissingSharedMemory, message), &group[..1], |incident| context.describe_access(incident))
        .times(context.total(group))
        .launched(context.launch())
        .note(format!("an `extern __shared__` array has only as many bytes as the third number in `<<<grid, block, bytes>>>`; the kernel used at least {needed}"))
        .notes(in_elements)
        .caused_by(Cause::MissingSharedBytes { needed, element })
        .fix("give the array's size in bytes as the launch's third number, such as `threads * sizeof(float)`")
}

fn outside(group: &[Incident], context: LaunchContext) -> Finding {
    let (first, launch) = (&group[0], context.launch());
    let (object, site) = (first.key.object, context.site(first.key.site));
    let (size, element) = (context.size(object, first.key.site), u64::from(site.element.max(1)));
    let (before, elements) = ((first.example.offset as i64) < 0, size / element);
    let holds = if size > 0 { format!(", which has {}", amount(elements, "element")) } else { String::new() };
    let side = if before { "before the start" } else { "past the end" };
    let message = format!("{} {} {side} of {}{holds}", context.kernel(), verb(site), context.name(object));
    let mut finding = context
        .label(Finding::error(Mode::OutOfBounds, message), group, |incident| context.describe_access(incident))
        .launched(launch);

    if let Some(buffer) = context.buffer(object) {
        finding = finding.allocated(buffer);
        let landing = |offset: u64| {
            context
                .buffers
                .at(Address(buffer.base.0.wrapping_add(offset)))
                .filter(|other| other.id != buffer.id && other.freed.is_none())
        };
        if let Some(victim) = landing(first.example.offset).or(landing(first.furthest as u64)) {
            finding = finding
                .note(format!("the stray accesses land inside {}, the allocation next to it", words::name(victim)));
        }
        if element > 1 && first.furthest as u64 / element + 1 == size {
            let note =
                format!("the kernel uses {size} elements and {size} bytes were allocated: the size lacks a `sizeof`");
            let cause = Cause::SizeInElements { line: buffer.allocated.first().cloned(), element };
            return finding.note(note).caused_by(cause).fix("allocate `count * sizeof(element)` bytes");
        }
        let declared = buffer.element.as_ref().map(|it| it.size);
        if !before && declared == Some(element) && !size.is_multiple_of(element) {
            return finding
                .note(format!("its {size} bytes are not a whole number of elements, which have {element} each"))
                .fix("allocate `(count) * sizeof(element)` bytes: check the type in the `sizeof`, and put brackets round a count that is a sum");
        }
    }
    let is_one_past = size > 0
        && group
            .iter()
            .all(|each| each.key.object == object && each.example.offset == size && each.furthest as u64 == size);
    let effect = match kind(site) {
        TouchKind::Read => "it reads whatever lies there",
        _ => "it overwrites whatever lies there",
    };
    finding
        .notes(
            context
                .ending
                .fault
                .is_none()
                .then(|| format!("a GPU reports no error for an access this near to valid memory: {effect}")),
        )
        .caused_by(is_one_past.then_some(Cause::OffByOne { limit: elements }))
        .fix(match (before, size) {
            (true, _) => {
                "find how the index comes to be negative; an element at the edge has no neighbour before it".into()
            }
            (_, 0) => "keep the index inside the array".to_owned(),
            _ if is_one_past => format!(
                "the index is off by one: keep it below {elements}, or make {} one longer",
                context.name(object)
            ),
            _ => format!("keep the index below {elements}, or make {} larger", context.name(object)),
        })
}

fn misaligned(group: &[Incident], context: LaunchContext) -> Finding {
    let first = &group[0];
    let (size, name) = (context.site(first.key.site).size, context.name(first.key.object));
    let message = format!("a {size}-byte access to {name} is not at a multiple of {size} bytes");
    let label = |incident: &Incident| {
        let (thread, site) = (context.thread(incident.example.thread), context.site(incident.key.site));
        format!("{thread} {} {} bytes at byte {}", verb(site), site.size, incident.example.offset)
    };
    let finding =
        context.label(Finding::error(Mode::MisalignedAccess, message), group, label).launched(context.launch());
    if context.site(first.key.site).by_warp {
        return finding
            .note(format!("tensor cores need every row or column of a matrix to start at a multiple of {size} bytes"))
            .fix("align the matrix to 32 bytes, and pad its rows so that the stride is a multiple of 16 bytes");
    }
    finding
        .note("a GPU moves a value in one piece only from an address that is a multiple of its size; casting the pointer does not make it so")
        .fix(format!("access the parts one at a time, or lay the data out so that this access starts at a multiple of {size}"))
}

fn freed(group: &[Incident], context: LaunchContext) -> Option<Finding> {
    let buffer = context.buffer(group[0].key.object)?;
    let message = format!("{} uses {} after it was freed", context.kernel(), words::name(buffer));
    let finding = context
        .label(Finding::error(Mode::UseAfterFree, message), group, |incident| context.describe_access(incident))
        .launched(context.launch())
        .at(buffer.freed.as_ref()?, "freed here")
        .allocated(buffer)
        .note("freed memory often keeps its contents and raises no error, until another allocation takes its place")
        .fix("free the buffer after its last use; if a destructor frees it, do not copy the object that owns it");
    Some(finding)
}

/// An address outside every buffer is wrong only if the device faulted.
fn unmapped(group: &[Incident], has_other_cause: bool, context: LaunchContext) -> Option<Finding> {
    context.ending.fault.filter(|&fault| fault != CudaError::ASSERT)?;
    let (launch, address) = (context.launch(), group[0].example.offset);
    let argument = match context.site(group[0].key.site).origin {
        Some(Origin::Argument(offset)) => Some(offset),
        _ => None,
    };
    let pointer = argument.and_then(|offset| launch.pointer(offset)).map_or(address, |pointer| pointer.0);
    let subject = argument.map_or("a pointer that it loads".into(), |offset| argument_name(offset, context));
    let label = |incident: &Incident| {
        let verb = verb(context.site(incident.key.site));
        format!("{} {verb} {}", context.thread(incident.example.thread), Address(incident.example.offset))
    };
    let finding = |mode, what: &str| {
        context.label(Finding::error(mode, format!("{} uses {what}", context.kernel())), group, label).launched(launch)
    };

    let variable = context.buffers.live().find(|buffer| {
        buffer.symbol.as_ref().is_some_and(|(_, handle)| (handle.0..handle.0 + buffer.size).contains(&pointer))
    });
    let hosts = &context.ending.host_memory;
    let is_null = pointer < NEAR_NULL && !hosts.iter().any(|range| range.contains(&pointer));
    let allocates = launch.kernel.sites.iter().any(|site| site.action == Action::Malloc);
    Some(if let Some(variable) = variable {
        let name = words::bare_name(variable);
        finding(Mode::HostPointerOnDevice, &format!("the host's address for the `__device__` variable `{name}`"))
            .about(name.clone())
            .note("in host code, a `__device__` variable's name stands for a placeholder in host memory, not for the variable")
            .fix(format!("use `{name}` directly inside the kernel, or pass the pointer from `cudaGetSymbolAddress`"))
    } else if is_null && allocates && argument.is_none() {
        finding(Mode::OutOfBounds, "a null pointer, which its `malloc` or `new` may have returned")
            .note(
                "those return null once the heap is full, and all threads share 8 MiB unless the program asks for more",
            )
            .fix("test the pointer, and raise the limit with `cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes)`")
    } else if is_null {
        finding(Mode::OutOfBounds, &format!("a null pointer: {subject}"))
            .note("`cudaMalloc` sets the pointer whose address it is given: a copy passed to a helper by value leaves the original null")
            .fix("allocate the buffer with `cudaMalloc(&pointer, bytes)` before the launch, and check what that returns")
    } else if hosts.iter().any(|range| range.contains(&pointer)) || (hosts.is_empty() && argument.is_some()) {
        if let Some(finding) = host_objects::explain(&group[0], context) {
            return Some(context.label(finding, group, label).launched(launch));
        }
        finding(Mode::HostPointerOnDevice, &format!("host memory: {subject} is not a device pointer"))
            .note("a kernel can reach only memory from `cudaMalloc`, `cudaMallocManaged` or `cudaMallocHost`")
            .notes(
                argument.is_none().then(|| {
                    "copying a struct or an array of pointers copies the pointers, not what they point to".into()
                }),
            )
            .fix(match argument {
                Some(_) => "copy the data to memory from `cudaMalloc`, and give the kernel that pointer",
                None => "copy what the inner pointer leads to as well, and store the device's address in its place; or allocate that with `cudaMallocManaged`",
            })
    } else if has_other_cause {
        return None;
    } else {
        finding(Mode::OutOfBounds, "an address that is in no allocation")
            .notes(argument.map(|_| format!("{subject} is {}, which no allocation returned", Address(pointer))))
            .notes(argument.is_none().then(|| "if the pointer was read from memory, what lies there is no pointer: a 2D array is not an array of pointers".into()))
            .fix("check that the pointer was set by `cudaMalloc`, and that the index cannot run wild or overflow")
    })
}

/// "argument 2, `gap`,", as the launch spells it.
fn argument_name(offset: u32, context: LaunchContext) -> String {
    let parameters = &context.launch().kernel.parameters;
    let index = parameters.iter().rposition(|parameter| parameter.offset <= offset).unwrap_or(0);
    let name = launch_argument(context.launch(), index, context.sources);
    if parameters.get(index).is_some_and(|parameter| parameter.size > 8) {
        format!("a pointer inside {name}")
    } else {
        name
    }
}
