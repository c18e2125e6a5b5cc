//! Two ways in which C++ hands a kernel a pointer to host memory that the source does not show.

use super::context::LaunchContext;
use super::incident::Incident;
use crate::evidence::{Action, Origin};
use crate::findings::{Cause, Finding, Mode};

/// For an access to host memory: the start of its finding, if it is one of those.
pub(super) fn explain(incident: &Incident, context: LaunchContext) -> Option<Finding> {
    virtual_call(incident, context).or_else(|| captured_this(incident, context))
}

fn virtual_call(incident: &Incident, context: LaunchContext) -> Option<Finding> {
    context.launch().kernel.virtual_loads.contains(&incident.key.site).then(|| {
        Finding::error(Mode::HostPointerOnDevice, format!("{} calls a virtual function of an object that the host built", context.kernel()))
            .note("such an object points to the host's table of virtual functions, and so does any copy of its bytes")
            .caused_by(Cause::HostVirtualCall)
            .fix("construct the object in device code, from plain values that you pass to the kernel, or make the function not virtual")
    })
}

/// A member lies at one place for every thread, unlike the elements behind a captured pointer.
fn captured_this(incident: &Incident, context: LaunchContext) -> Option<Finding> {
    let (class, site) = (context.launch().kernel.lambda_scope.as_ref()?, context.site(incident.key.site));
    let is_member = matches!((&site.action, &site.origin), (Action::Load { .. }, Some(Origin::Argument(_))))
        && incident.furthest as u64 == incident.example.offset;
    // A symbol does not tell a class from a namespace.
    let text = (context.sources)(&site.stack.first()?.file).unwrap_or_default();
    (is_member && !text.contains(&format!("namespace {class}"))).then(|| {
        Finding::error(Mode::HostPointerOnDevice, format!("a lambda in `{class}` reads host memory through `this`"))
            .note("a lambda that names a member captures only the pointer `this`, even with `[=]`, and the object stays on the host")
            .caused_by(Cause::CapturedThis)
            .fix("copy each member that the lambda uses into a local variable just before it, and use those")
    })
}
