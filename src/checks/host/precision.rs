//! `bad-copy`: an array of `float` is copied to or from as many `double`, or the other way round.
//!
//! Only declarations show this, so it is a note. A buffer may be mere storage for another type, so it counts only if
//! kernels use the type that it is declared with.

use rustc_hash::FxHashMap;

use super::Contents;
use crate::checks::kernel::{MemoryObject, Targets};
use crate::checks::log::FindingLog;
use crate::checks::scalars::ScalarSizes;
use crate::checks::words::{bare_name, name};
use crate::evidence::{Buffer, BufferId, Buffers, Call, Footprints, HostObject};
use crate::findings::{Finding, Mode, Severity};

#[derive(Default)]
pub(in crate::checks) struct MixedPrecision {
    /// The uploads that no kernel has used yet.
    uploads: FxHashMap<BufferId, Finding>,
    first: Option<Finding>,
}

impl MixedPrecision {
    /// A copy or memset writes to a buffer.
    pub fn upload(&mut self, call: &Call, buffer: &Buffer) {
        self.uploads.remove(&buffer.id);
        let finding = call.host.from.as_ref().and_then(|array| mismatch(call, array, buffer));
        self.uploads.extend(finding.map(|finding| (buffer.id, finding)));
    }

    pub fn launch(&mut self, targets: &Targets, footprints: &Footprints, buffers: &Buffers) {
        for (&id, footprint) in footprints {
            if let Some(finding) = self.uploads.remove(&id)
                && !footprint.consumed.is_empty()
                && are_as_declared(targets.widths(MemoryObject::Buffer(id)), &buffers[id])
            {
                self.first.get_or_insert(finding);
            }
        }
    }

    /// The host copies from a buffer.
    pub fn fetch(&mut self, call: &Call, buffer: &Buffer, contents: &Contents) {
        if self.first.is_none() && contents.state(buffer.id).is_some_and(|it| are_as_declared(it.widths, buffer)) {
            self.first = call.host.to.as_ref().and_then(|array| mismatch(call, array, buffer));
        }
    }

    pub fn forget(&mut self, buffer: BufferId) {
        self.uploads.remove(&buffer);
    }

    pub fn conclude(&self, log: &mut FindingLog) {
        self.first.iter().for_each(|finding| _ = log.file(finding.clone()));
    }
}

fn are_as_declared(widths: ScalarSizes, buffer: &Buffer) -> bool {
    buffer.element.as_ref().is_some_and(|declared| declared.size == widths.element())
}

fn mismatch(call: &Call, array: &HostObject, buffer: &Buffer) -> Option<Finding> {
    let (host, device) = (array.variable.as_ref()?.element.as_ref()?, buffer.element.as_ref()?);
    let number = host.number().filter(|number| number.is_float() && number.size() == host.size)?;
    (array.fits_other_precision(buffer) && array.size() / number.size() == buffer.size / device.size).then_some(())?;
    let message = format!("the host's array holds `{}`, but {} holds `{}`", host.name, name(buffer), device.name);
    (device.number()? != number).then(|| {
        Finding::error(Mode::BadCopy, message)
            .rated(Severity::Note)
            .about(bare_name(buffer))
            .at(&call.stack, "copied here")
            .allocated(buffer)
            .note("a copy moves bytes and converts nothing, so the numbers that arrive are not those that were sent")
            .fix("give both arrays the same type of element, and use that type in each `sizeof`")
    })
}
