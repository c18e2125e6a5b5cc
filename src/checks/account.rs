//! Keeps the short account of what a run did.

use rustc_hash::FxHashMap;

use super::host::Contents;
use super::log::FindingId;
use super::source::{Sources, Statement};
use super::values::ValueChecker;
use super::words::{bare_name, name};
use crate::evidence::{Address, Buffer, Buffers, Call, CudaError, Launch, Location, Op, Parameter, Shape, TextureOp};
use crate::findings::{
    Account, ArgumentAccount, BufferAccount, CallAccount, Cell, LaunchAccount, ReturnedError, Touch, amount,
};

/// The most calls, launches and buffers that are listed.
const MOST: usize = 100;

type CallKey = (&'static str, Option<Location>, Option<CudaError>);

#[derive(Clone, Default)]
pub(super) struct AccountBuilder {
    account: Account,
    calls: FxHashMap<CallKey, usize>,
    launches: FxHashMap<(Address, Option<Location>, Shape), usize>,
    errors: Vec<ReturnedError>,
    /// The calls that are refused launches, each with its finding.
    refusals: Vec<(usize, FindingId)>,
    /// The kernel and shape of the launch whose call comes next, and what it died of.
    upcoming: Option<(String, Option<CudaError>)>,
}

impl AccountBuilder {
    /// Whether this launch would be listed anew, and so is worth a picture.
    pub fn is_new(&self, launch: &Launch) -> bool {
        self.launches.len() < MOST && !self.launches.contains_key(&launch_key(launch))
    }

    /// A launch has ended or been refused; its call comes next.
    pub fn launch(&mut self, launch: &Launch, fault: Option<CudaError>, touches: Vec<Touch>, buffers: &Buffers) {
        self.upcoming = Some((format!("`{}{}`", launch.kernel.name, launch.shape), fault));
        let launches = &mut self.account.launches;
        if let Some(&index) = self.launches.get(&launch_key(launch)) {
            launches[index].count += 1;
            launches[index].error = launches[index].error.take().or(fault.map(|fault| fault.to_string()));
        } else if launches.len() < MOST {
            self.launches.insert(launch_key(launch), launches.len());
            let (kernel, location, error) =
                (launch.kernel.name.clone(), launch.stack.first().cloned(), fault.map(|fault| fault.to_string()));
            let arguments = launch.kernel.parameters.iter().map(|&at| argument(launch, at, buffers)).collect();
            launches.push(LaunchAccount { kernel, shape: launch.shape, location, count: 1, error, touches, arguments });
        } else {
            self.account.omitted += 1;
        }
    }

    /// `cause` is the finding that the call's error led to, if the error began here.
    pub fn call(&mut self, call: &Call, cause: Option<FindingId>, buffers: &Buffers, sources: &Sources) {
        let (location, error) = (call.stack.first().cloned(), call.result.err());
        if let Some(error) = error.map(|error| error.to_string()) {
            match self
                .errors
                .iter()
                .position(|known| known.call == call.api && known.location == location && known.error == error)
            {
                Some(index) => self.errors[index].count += 1,
                None if self.errors.len() < MOST => self.errors.push(ReturnedError {
                    call: call.api.into(),
                    error,
                    location: location.clone(),
                    count: 1,
                }),
                None => {}
            }
        }
        let (launch, fault) = self.upcoming.take().unzip();
        let passes_on = matches!(call.op, Op::LastError { .. }) || error.is_some_and(CudaError::is_fault);
        let arose =
            fault.flatten().or(error.filter(|_| !passes_on)).filter(|_| !error.is_some_and(CudaError::is_fault));
        // The call is entered for the array's storage.
        let is_second_half =
            error.is_none() && matches!(call.op, Op::Texture(TextureOp::CreateArray(_) | TextureOp::DestroyArray(_)));
        if matches!(call.op, Op::Query { error: None }) || is_second_half {
            return;
        }

        let (key, calls) = ((call.api, location.clone(), error.or(arose)), &mut self.account.calls);
        if let Some(&index) = self.calls.get(&key) {
            calls[index].count += 1;
        } else if calls.len() < MOST || (arose.is_some() && calls.len() < 2 * MOST) {
            self.calls.insert(key, calls.len());
            self.refusals.extend(cause.filter(|_| launch.is_some()).map(|cause| (calls.len(), cause)));
            calls.push(CallAccount {
                call: call.api.into(),
                dropped: error.is_some() && Statement::at(&call.stack, sources).drops_result_of(call.api),
                detail: launch.unwrap_or_else(|| detail(call, buffers)),
                location,
                count: 1,
                error: error.map(|error| error.to_string()),
                arose: arose.map(|error| error.to_string()),
            });
        } else {
            self.account.omitted += 1;
        }
    }

    /// `unseen` says whether the program was never told of a refusal.
    pub fn close(
        self,
        (contents, values): (&Contents, &ValueChecker),
        buffers: &Buffers,
        unseen: impl Fn(FindingId) -> bool,
    ) -> (Account, Vec<ReturnedError>) {
        let mut account = self.account;
        self.refusals.iter().for_each(|&(index, cause)| account.calls[index].dropped = unseen(cause));
        let mut rest = buffers.iter();
        account.buffers = rest.by_ref().filter_map(|buffer| summary(buffer, contents, values)).take(MOST).collect();
        account.omitted += rest.count() as u64 + u64::from(buffers.forgotten());
        (account, self.errors)
    }
}

fn launch_key(launch: &Launch) -> (Address, Option<Location>, Shape) {
    (launch.function, launch.stack.first().cloned(), launch.shape)
}

fn detail(call: &Call, buffers: &Buffers) -> String {
    let named = |address: Address| buffers.at(address).map(name);
    if let Some(moved) = call.op.movement(buffers) {
        let bytes = amount(moved.to.width.saturating_mul(moved.to.height), "byte");
        return match (moved.from.and_then(|from| named(from.start)), named(moved.to.start)) {
            (Some(from), Some(to)) => format!("{bytes} from {from} to {to}"),
            (Some(from), None) => format!("{bytes} from {from}"),
            (None, Some(to)) => format!("{bytes} to {to}"),
            (None, None) => bytes,
        };
    }
    match (&call.op, call.result) {
        (Op::Allocate { .. } | Op::AllocateRows { .. } | Op::Pin { .. }, Ok(address)) => buffers
            .at(Address(address))
            .map(|buffer| format!("{} for {}", amount(buffer.size, "byte"), name(buffer)))
            .unwrap_or_default(),
        (&(Op::Allocate { size, .. } | Op::CopySymbol { size, .. }), _) => amount(size, "byte"),
        (&(Op::Free { address, .. } | Op::Unpin { address }), _) => named(address).unwrap_or_default(),
        _ => String::new(),
    }
}

fn argument(launch: &Launch, at: Parameter, buffers: &Buffers) -> ArgumentAccount {
    let Some(value) = launch.integer(at) else { return ArgumentAccount::Other };
    match buffers.at(Address(value)).filter(|_| at.size == 8) {
        Some(buffer) => ArgumentAccount::Buffer(bare_name(buffer)),
        None => value.try_into().map_or(ArgumentAccount::Other, ArgumentAccount::Number),
    }
}

/// `None` for a variable that the run never used.
fn summary(buffer: &Buffer, contents: &Contents, values: &ValueChecker) -> Option<BufferAccount> {
    let state = contents.state(buffer.id)?;
    let [uploaded, read, written, copied_back] =
        [&state.uploaded, &state.read, &state.written, &state.copied_back].map(|set| set.len());
    if buffer.symbol.is_some() && uploaded + read + written + copied_back == 0 {
        return None;
    }
    let element = state.widths.element();
    let elements = buffer.size.div_ceil(element);
    let span = Cell::span(elements);
    let cell = |first: u64| {
        let elements = span.min(elements - first);
        let bytes = first * element..(first + elements) * element;
        Cell {
            elements,
            written: state.written.count(bytes.clone()).div_ceil(element),
            contested: state.contested.touches(bytes),
            wrong: None,
        }
    };
    let mapped = written > 0 || state.given_to.is_some();
    Some(BufferAccount {
        name: bare_name(buffer),
        memory: buffer.memory,
        location: buffer.allocated.first().cloned(),
        bytes: buffer.size,
        element,
        uploaded,
        read,
        written,
        copied_back,
        map: (0..elements).step_by(span as usize).take_while(|_| mapped).map(cell).collect(),
        matrix: mapped.then(|| contents.layouts.map(buffer, element, &state.written, &state.contested)).flatten(),
        holds: values.holdings(buffer.id),
    })
}
