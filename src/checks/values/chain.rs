//! Follows a value back through launches and copies, to where it came from.

use std::sync::Arc;

use super::elements::element_name;
use super::history::{Forgotten, PastLaunch, Time, Writer};
use super::links::{Deed, Link, Narrator};
use super::operand::{self, Reason};
use super::replay::{Past, Rerun};
use crate::checks::words::name;
use crate::evidence::{Address, Buffer, BufferId, Memory, Number, OperationKind, Place, Stack};

/// A kernel that comes up this often in a chain is a loop, whose earlier rounds are passed over.
const MOST_ROUNDS: usize = 3;

/// What a chain ends in.
#[derive(Clone, Default)]
pub(super) enum Source {
    Constant,
    /// With its number, counted from 1.
    Argument(usize),
    Upload(BufferId),
    Memset(BufferId),
    /// The host's own write to managed or pinned memory.
    Host(BufferId),
    /// Nothing had written the element.
    Unwritten(BufferId),
    /// An operation, or something like `threadIdx` that has no history.
    Computed,
    /// The launch that wrote it could not be run again.
    #[default]
    Lost,
}

/// The history of a value.
#[derive(Default)]
pub(super) struct Chain {
    /// Where the element that it starts from lies in its buffer.
    pub offset: u64,
    /// Latest first.
    pub links: Vec<Link>,
    pub source: Source,
    /// The launch that the chain last went through.
    pub launch: Option<Arc<PastLaunch>>,
    pub buffers: Vec<BufferId>,
    /// The link at which infinity or NaN arose, and the one at which zero did.
    pub non_finite: Option<(usize, Reason)>,
    pub zero: Option<(usize, Reason)>,
    /// Whether a zero on the way wiped out a factor, and whether it was added up.
    pub is_multiplied: bool,
    pub is_summed: bool,
    /// Whether it won a `min`, a `max` or the like against something else.
    pub has_won: bool,
    /// Whether the chain has got past the zero, infinity or NaN that it began with.
    is_settled: bool,
}

/// An element just before some time.
#[derive(Clone, Copy)]
pub(super) struct Element {
    pub buffer: BufferId,
    pub offset: u64,
    pub value: Number,
    pub before: Time,
}

pub(super) struct Tracer<'a> {
    past: Past<'a>,
    /// Whether to go on into ordinary values.
    is_thorough: bool,
    chain: Chain,
    kernels: Vec<Address>,
}

impl<'a> Tracer<'a> {
    pub fn trace(past: Past<'a>, element: Element, is_thorough: bool) -> Chain {
        let is_settled = !element.value.is_zero() && element.value.non_finite().is_none();
        let chain = Chain { offset: element.offset, is_settled, ..Chain::default() };
        let mut tracer = Self { past, is_thorough, chain, kernels: Vec::new() };
        let mut next = Some(element);
        while let Some(element) = next {
            next = tracer.step(element);
        }
        tracer.chain
    }

    fn host_link(&mut self, stack: &Stack, value: Number, text: String) {
        self.chain.links.push(Link { location: stack.first().cloned(), value, actor: None, deed: Deed::Other, text });
    }

    /// Goes back over whatever wrote an element. Returns the element that it got the value from.
    fn step(&mut self, element: Element) -> Option<Element> {
        let Element { buffer: id, offset, value, before } = element;
        let (history, buffer) = (self.past.history, &self.past.buffers[id]);
        let named = element_name(buffer, offset, history);
        self.chain.buffers.push(id);
        let (source, stack, text) = match history.of(buffer.id).last_write(offset, before) {
            Err(Forgotten) => return self.pass_over(element, None),
            Ok(None) => unwritten(buffer, &named),
            Ok(Some(write)) => match &write.writer {
                Writer::Launch(launch) => {
                    let span = buffer.base.0 + write.span.start..buffer.base.0 + write.span.end;
                    let rounds = self.kernels.iter().filter(|&&kernel| kernel == launch.launch.function).count();
                    let rerun =
                        (rounds < MOST_ROUNDS).then(|| self.past.rerun(launch, span, buffer.base.0 + offset, value));
                    return match rerun.flatten() {
                        Some(rerun) => self.walk(launch, &rerun),
                        None => self.pass_over(element, Some(launch)),
                    };
                }
                Writer::Copy { stack, source, from, to } => {
                    let (at, source) = (buffer.base.0 + offset - to.start.0, &self.past.buffers[*source]);
                    let pitch = if to.height > 1 { to.pitch } else { u64::MAX };
                    let offset =
                        from.start.0.wrapping_sub(source.base.0).wrapping_add(at / pitch * from.pitch + at % pitch);
                    let from = element_name(source, offset, history);
                    self.host_link(stack, value, format!("{from} is copied to {named}"));
                    return Some(Element { buffer: source.id, offset, value, before: write.time });
                }
                // The host may have written over it since, unseen.
                Writer::Upload(_) | Writer::Memset(_) if buffer.memory.is_host_visible() && !value.is_zero() => {
                    unwritten(buffer, &named)
                }
                Writer::Upload(stack) => (Source::Upload(id), stack, format!("{named} is copied from the host")),
                Writer::Library(api, stack) => (Source::Computed, stack, format!("`{api}` computes {named}")),
                Writer::Memset(stack) => (Source::Memset(id), stack, format!("a memset fills {named}")),
            },
        };
        self.host_link(stack, value, text);
        self.chain.source = source;
        None
    }

    /// Goes on from an earlier launch, since the one that wrote an element is not to be run again.
    fn pass_over(&mut self, element: Element, writer: Option<&Arc<PastLaunch>>) -> Option<Element> {
        let (history, buffer) = (self.past.history, &self.past.buffers[element.buffer]);
        let named = element_name(buffer, element.offset, history);
        let stack = writer.map(|writer| writer.launch.stack.clone()).unwrap_or_default();
        if let Some((launch, rerun)) = self.earlier_launch(element, writer) {
            let number = launch.number;
            let text = format!(
                "later launches pass it on to {named}, from launch {number} of `{}`",
                launch.launch.kernel.name
            );
            self.host_link(&Stack::default(), element.value, text);
            return self.walk(&launch, &rerun);
        }
        let text = match writer {
            Some(writer) => {
                let kernel = &writer.launch.kernel.name;
                match self.kernels.contains(&writer.launch.function) {
                    true => format!("launch {} of `{kernel}` writes {named}, and so on back", writer.number),
                    false => format!("`{kernel}` writes {named}; running it again did not show how"),
                }
            }
            None => format!("{named} was written too long ago to be traced"),
        };
        self.host_link(&stack, element.value, text);
        self.chain.source = Source::Lost;
        None
    }

    /// The first launch that is known to have stored such a value.
    fn earlier_launch(
        &mut self,
        element: Element,
        writer: Option<&Arc<PastLaunch>>,
    ) -> Option<(Arc<PastLaunch>, Rerun)> {
        let Element { buffer, offset, value, before } = element;
        let (history, base) = (self.past.history, self.past.buffers[buffer].base.0);
        let reader = self.chain.launch.clone().filter(|_| writer.is_none());
        if let Some(kind) = value.non_finite() {
            // Where a launch stored no such float, these are the bits of something else.
            let writer = writer.filter(|writer| writer.stored[kind].is_some());
            let inherited = writer.or(reader.as_ref()).and_then(|launch| launch.inherited[kind].as_ref());
            let mut candidates = inherited.into_iter().chain(writer).filter(|launch| launch.time < before);
            return candidates
                .find_map(|launch| Some((Arc::clone(launch), self.past.rerun_first_store(launch, kind, value)?)));
        }
        let writer = writer.or(reader.as_ref()).filter(|_| value.is_zero() && !self.chain.is_settled)?;
        let first =
            history.of(buffer).writes_to(offset, before.min(writer.time)).find_map(|write| match &write.writer {
                Writer::Launch(launch) if launch.launch.function == writer.launch.function => {
                    Some((launch, &write.span))
                }
                _ => None,
            });
        let (launch, span) = first?;
        Some((Arc::clone(launch), self.past.rerun(launch, base + span.start..base + span.end, base + offset, value)?))
    }

    /// Goes back through one launch, from its store. Returns the element that it got the value from.
    fn walk(&mut self, launch: &Arc<PastLaunch>, rerun: &Rerun) -> Option<Element> {
        self.kernels.push(launch.launch.function);
        let (flow, chain) = (&rerun.flow, &mut self.chain);
        (chain.launch, chain.source) = (Some(Arc::clone(launch)), Source::Computed);
        let mut narrator = Narrator::new(launch, rerun, self.past.history, self.past.buffers);
        let (mut id, mut value) = (rerun.store, rerun.value);
        loop {
            let (kind, explanation) = (&flow.operation(id).kind, operand::explain(flow, id, value));
            chain.links.extend(narrator.link(id, value, &explanation));
            if !chain.is_settled {
                chain.note(kind, value, &explanation);
            }
            match explanation.next {
                Some(_) if chain.is_settled && !self.is_thorough => return None,
                Some(next) => (id, value) = next,
                None => break,
            }
        }
        match (&flow.operation(id).kind, flow[id].place) {
            (OperationKind::Constant, _) => chain.source = Source::Constant,
            (_, Some(Place::Argument(offset))) => chain.source = Source::Argument(narrator.argument(offset)),
            (_, Some(Place::Global(address))) => {
                let address = address + operand::position(flow[id].bits, value).unwrap_or(0);
                let buffer = narrator.buffer_at(address)?;
                return Some(Element {
                    buffer: buffer.id,
                    offset: address - buffer.base.0,
                    value,
                    before: launch.time,
                });
            }
            (_, Some(Place::Shared(_) | Place::Local(_))) => chain.source = Source::Lost,
            (_, None) => {}
        }
        None
    }
}

impl Chain {
    /// The index of the earliest link that has a source line.
    pub fn earliest_line(&self) -> usize {
        self.links.iter().rposition(|link| link.location.is_some()).unwrap_or(0)
    }

    /// Takes note of what the latest link did to a zero, an infinity or a NaN.
    fn note(&mut self, kind: &OperationKind, value: Number, explanation: &operand::Explanation) {
        let arose = explanation.reason.map(|reason| (self.links.len().saturating_sub(1), reason));
        let next = explanation.next.map(|(_, next)| next);
        if value.is_zero() {
            let meets_nonzero = explanation.operands.iter().any(|(_, operand)| !operand.is_zero());
            self.is_multiplied |= matches!(kind, OperationKind::Multiply | OperationKind::MultiplyAdd) && meets_nonzero;
            self.is_summed |= matches!(kind, OperationKind::Add | OperationKind::Atomic { .. });
            self.has_won |=
                meets_nonzero && matches!(kind, OperationKind::Extreme(_) | OperationKind::Atomic { adds: false });
            self.zero = arose;
            self.is_settled = arose.is_some() || next.is_some_and(|next| !next.is_zero());
        } else {
            self.non_finite = arose.or(self.non_finite);
            let is_divisor = arose.is_some() && next.is_some_and(Number::is_zero);
            self.is_settled = !is_divisor && next.is_some_and(|next| next.non_finite().is_none());
        }
    }
}

fn unwritten<'a>(buffer: &'a Buffer, element: &str) -> (Source, &'a Stack, String) {
    let (source, text) = match buffer.memory {
        Memory::Managed | Memory::Pinned => {
            (Source::Host(buffer.id), format!("the host writes {element}, or leaves it as allocated"))
        }
        Memory::Variable => (Source::Unwritten(buffer.id), format!("{} still has its initial value", name(buffer))),
        Memory::Device => {
            (Source::Unwritten(buffer.id), format!("nothing has written {element} since it was allocated"))
        }
    };
    (source, &buffer.allocated, text)
}
