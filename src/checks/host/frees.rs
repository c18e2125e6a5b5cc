//! Frees, and host code that touches a buffer directly: `invalid-free`, `leak`, and
//! `device-pointer-on-host`.

use crate::checks::words::{list, name};
use crate::evidence::{Address, Buffer, Buffers, Call, HostAccess, Memory, Stack};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

pub(in crate::checks) fn failed_free(call: &Call, address: Address, buffers: &Buffers) -> Finding {
    let finding = |message: String| Finding::error(Mode::InvalidFree, message).at(&call.stack, "refused");
    let api = call.api;
    let Some(buffer) = buffers.at(address).or(buffers.variable(address)) else {
        return finding(format!("`{api}` is given {address}, which CUDA did not allocate"))
            .fix("free host memory with `free` or `delete`, and give CUDA only the pointers that it returned");
    };
    let name = name(buffer);
    let finding =
        match (&buffer.freed, buffer.memory) {
            _ if buffer.symbol.is_some() => finding(format!("`{api}` is given the variable {name}"))
                .fix("remove the call: a variable is never freed"),
            (Some(freed), _) => finding(format!("{name} is freed twice"))
                .at(freed, "first freed here")
                .note("had another allocation taken the address in between, this call would have freed that one")
                .fix("free it in one place only"),
            _ if buffer.base != address => finding(format!(
                "`{api}` is given a pointer {} into {name}",
                amount(address.0.wrapping_sub(buffer.base.0), "byte")
            ))
            .fix("free the pointer that the allocation returned"),
            (_, Memory::Pinned) => finding(format!("`{api}` is given {name}, which is pinned host memory"))
                .fix("free it with `cudaFreeHost`"),
            _ => finding(format!("`{api}` is given {name}, which is device memory")).fix("free it with `cudaFree`"),
        };
    finding.allocated(buffer)
}

/// Host code has faulted: a finding if that is because of CUDA's memory.
pub(in crate::checks) fn host_touch(access: &HostAccess, buffers: &Buffers) -> Option<Finding> {
    let HostAccess { address, write, ref stack, in_thrust } = *access;
    let verb = if write { "writes" } else { "reads" };
    // A small negative index, as in a stencil, lands just before a device buffer.
    let ahead = || buffers.at(Address(address.0.saturating_add(16))).filter(|buffer| !buffer.memory.is_host_visible());
    let buffer = buffers.at(address).or_else(ahead)?;
    let (name, touched) = (name(buffer), |mode, message: String| {
        Finding::error(mode, message).at(stack, format!("the host {verb} it here"))
    });
    let finding = match (&buffer.freed, buffer.memory.is_host_visible()) {
        (None, true) => return None,
        (Some(freed), true) => touched(Mode::UseAfterFree, format!("the host {verb} {name} after it was freed")).at(freed, "freed here").fix("free it after its last use"),
        (None, false) if in_thrust => touched(Mode::DevicePointerOnHost, format!("Thrust {verb} {name} on the host, but it is device memory"))
            .note("Thrust decides where to run by the types that it is given, and takes a raw pointer for host memory")
            .caused_by(Cause::RawPointerToThrust)
            .fix("wrap the raw pointer in `thrust::device_ptr`; or, if all the ranges are on the device, pass `thrust::device` as the first argument"),
        (_, false) => touched(Mode::DevicePointerOnHost, format!("host code {verb} {name}, which is device memory"))
            .note("a pointer from `cudaMalloc` means something only to the GPU; using it on the host is a segmentation fault")
            .fix("reach it through `cudaMemcpy` or `cudaMemset`, or allocate it with `cudaMallocManaged`"),
    };
    Some(finding.allocated(buffer))
}

pub(in crate::checks) fn freed_as_host_memory(buffer: &Buffer, stack: &Stack) -> Finding {
    let free = if buffer.memory == Memory::Pinned { "cudaFreeHost" } else { "cudaFree" };
    Finding::error(
        Mode::InvalidFree,
        format!("{} is CUDA's memory, but is freed as if it came from `malloc` or `new`", name(buffer)),
    )
    .at(stack, "the host crashes here")
    .allocated(buffer)
    .fix(format!("free it with `{free}`"))
}

pub(in crate::checks) fn leaks(buffers: &Buffers) -> Option<Finding> {
    const NAMED: usize = 4;
    let leaked: Vec<_> = buffers
        .iter()
        .filter(|buffer| buffer.freed.is_none() && buffer.symbol.is_none() && !buffer.is_collected)
        .collect();
    let mut names: Vec<_> = leaked.iter().take(NAMED).map(|buffer| name(buffer)).collect();
    names.dedup();
    names.extend((leaked.len() > NAMED).then(|| format!("{} more", leaked.len() - NAMED)));
    let message = format!("{} {} never freed", list(&names), if names.len() == 1 { "is" } else { "are" });
    let finding = leaked
        .iter()
        .take(NAMED)
        .fold(Finding::error(Mode::Leak, message), |finding, buffer| finding.allocated(buffer));
    let bytes = amount(leaked.iter().map(|buffer| buffer.size).sum(), "byte");
    (!leaked.is_empty()).then(|| {
        finding
            .rated(Severity::Note)
            .times(leaked.len() as u64)
            .note(format!("{bytes} in all; this is harmless at exit, but adds up in a program that keeps allocating"))
            .fix("free each buffer when it is no longer needed")
    })
}
