//! Gathers what is known of the host's memory that a call is given.

use crate::checks::End;
use crate::evidence::{Address, HostArguments, Op, OutPointer, Rows};
use crate::program::host::inspect::stacks::Backtrace;
use crate::program::host::inspect::{assignments, names, python};
use crate::program::host::state::Host;

impl Host {
    /// `out` is where the call is to store what it makes.
    pub(super) fn arguments(&mut self, op: &Op, out: Option<OutPointer>, backtrace: &Backtrace) -> HostArguments {
        let (mut arguments, buffers) = (HostArguments::default(), &self.session.buffers);
        let stack = self.stacks.stack(backtrace, &self.files);
        let objects = self.stacks.objects(&self.files);
        match *op {
            Op::Allocate { .. } | Op::AllocateRows { .. } => {
                arguments.pointer = out;
                arguments.is_collected = python::is_host() && !objects.scopes().any(|(_, scope)| scope.line.is_some());
                arguments.variable = match stack.first().is_some_and(assignments::applies_to) {
                    true => assignments::of_allocation(&stack, &self.files),
                    false => out.and_then(|out| names::of_allocation(&objects, out.at.0)),
                };
            }
            Op::Pin { address, .. } => {
                let variable = objects.at(address.0, 0).and_then(|object| object.variable);
                arguments.variable = variable.or_else(|| objects.pointing_to(address.0));
            }
            Op::CopySymbol { symbol, .. } | Op::SymbolAddress { symbol } | Op::SymbolSize { symbol }
                if buffers.variable(symbol).is_none() =>
            {
                arguments.not_a_symbol = objects.word_on_stack(symbol.0).map(Address);
            }
            _ => {}
        }
        let Some((to, Some(from))) = op.movement(buffers).map(|movement| (movement.to, movement.from)) else {
            return arguments;
        };
        let is_hosts = |rows: Rows| buffers.at(rows.start).is_none_or(|buffer| buffer.freed.is_some());
        let buffer = buffers.live_at(to.start).or(buffers.live_at(from.start));
        let object = |rows: Rows| {
            let mut object = objects.at(rows.start.0, rows.span())?;
            if object.variable.is_none() && buffer.is_some_and(|buffer| object.fits_other_precision(buffer)) {
                object.variable = objects.pointing_to(object.addresses.start);
            }
            Some(object)
        };
        let [to, from] = [to, from].map(|rows| is_hosts(rows).then(|| object(rows)));
        // Such a copy may crash, which would leave the supervisor with an old account.
        if [&to, &from].iter().any(|end| matches!(end, Some(None))) && self.risky_calls.insert(backtrace.clone()) {
            self.send_diagnosis(&End::CutShort);
        }
        HostArguments { to: to.flatten(), from: from.flatten(), ..arguments }
    }
}
