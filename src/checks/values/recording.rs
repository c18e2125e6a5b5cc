//! Enters launches, copies and memsets in the history, and decides whose inputs are kept.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::elements::{number_type, sites_at};
use super::history::{FirstStores, History, Inputs, PastLaunch, Writer};
use super::replay::Past;
use crate::evidence::{
    Action, Address, Buffer, Buffers, ByNonFinite, ByteSet, Call, Footprints, Laboratory, Launch, LibraryCall, Moment,
    Movement, NonFinite, NumberType, Rows, Stack,
};

/// The inputs of a kernel's first launches are kept, if they are no larger than this.
const FIRST_LAUNCHES: u64 = 2;
const SMALL: u64 = 1 << 20;

/// What has been seen of a kernel's launches.
#[derive(Default)]
struct KernelHistory {
    launches: u64,
    /// How many stored infinity or NaN with none known to be in their inputs.
    fresh: ByNonFinite<u64>,
    first_stores: FirstStores,
}

#[derive(Default)]
pub(super) struct Recorder {
    kernels: FxHashMap<Address, KernelHistory>,
    pub keeps_every_launch: bool,
}

/// A launch that has just ended.
pub(in crate::checks) struct EndedLaunch<'a> {
    pub launch: &'a Arc<Launch>,
    pub footprints: &'a Footprints,
    pub non_finite: ByNonFinite<Option<u64>>,
}

impl Recorder {
    pub fn launch(&mut self, ended: &EndedLaunch, history: &mut History, buffers: &Buffers, lab: &mut dyn Laboratory) {
        let &EndedLaunch { launch, footprints, non_finite: stored } = ended;
        history.now += 1;
        history.latest_launch = history.now;
        let inputs: Vec<_> = footprints.iter().filter(|each| !each.1.consumed.is_empty()).map(|each| *each.0).collect();
        let inherited = ByNonFinite::from_fn(|kind| {
            let sources = inputs.iter().filter_map(|&id| history.of(id).first_stores[kind].as_ref());
            sources.max_by_key(|source| source.time).cloned()
        });
        let kernel = self.kernels.entry(launch.function).or_default();
        kernel.launches += 1;
        let (time, number, touched) = (history.now, kernel.launches, footprints.keys().copied().collect());
        let past =
            Arc::new(PastLaunch { time, launch: Arc::clone(launch), number, touched, inputs, stored, inherited });

        let mut suspects = Vec::new();
        let first_stores = ByNonFinite::from_fn(|kind| {
            let (inherited, Some(block)) = (past.inherited[kind].clone(), stored[kind]) else { return None };
            kernel.fresh[kind] += u64::from(inherited.is_none());
            // A kernel that stores a constant infinity at every launch is looked at ever more rarely.
            if kernel.first_stores[kind].is_none() || inherited.is_none() && kernel.fresh[kind].is_power_of_two() {
                suspects.push(block);
                return Some(Arc::clone(kernel.first_stores[kind].insert(Arc::clone(&past))));
            }
            inherited.or_else(|| kernel.first_stores[kind].clone())
        });

        let size: u64 = past.inputs.iter().map(|&id| buffers[id].size).sum();
        let is_due = kernel.launches <= FIRST_LAUNCHES || !suspects.is_empty();
        past.touched.iter().filter(|_| is_due).for_each(|&id| history.of_mut(id).is_replayed = true);
        let keeps_all = is_due && size <= SMALL || self.keeps_every_launch && size <= history.capacity.bytes;
        if keeps_all {
            let inputs = past.inputs.iter().filter_map(|&id| whole(&buffers[id], history, lab)).collect();
            history.keep(inputs);
        }
        enter(&past, footprints, &first_stores, history, buffers);
        if !keeps_all && !suspects.is_empty() {
            let inputs: Inputs = Past::new(history, buffers, lab).inputs_of(&past, &suspects);
            history.keep(inputs);
        }
    }
}

/// A buffer as the launch that has just ended found it.
fn whole(buffer: &Buffer, history: &History, lab: &mut dyn Laboratory) -> Option<(u64, Arc<[u8]>)> {
    let read = || {
        let mut bytes = vec![0; buffer.size as usize];
        lab.read(buffer.base, &mut bytes, Moment::BeforeLaunch).then(|| bytes.into())
    };
    Some((buffer.base.0, history.current_copy(buffer).or_else(read)?))
}

fn enter(
    past: &Arc<PastLaunch>,
    footprints: &Footprints,
    first_stores: &FirstStores,
    history: &mut History,
    buffers: &Buffers,
) {
    let launch = &past.launch;
    let is_suspect = |id: &&_| history.of(**id).first_stores.0.iter().any(Option::is_some);
    let suspect_type = past.inputs.iter().filter(is_suspect).find_map(|&id| history.of(id).float_type());
    for id in launch.given(buffers).map(|buffer| buffer.id).chain(past.touched.iter().copied()) {
        let buffer = history.of_mut(id);
        buffer.last_user = Some(Arc::clone(past));
        if buffer.element.is_none() || past.number == 1 && !buffer.element.is_some_and(NumberType::is_float) {
            let seen = number_type(launch, &buffers[id], footprints.contains_key(&id), buffers);
            buffer.element = seen.filter(|ty| ty.is_float()).or(buffer.element).or(seen);
        }
    }
    for (&id, footprint) in footprints.iter().filter(|(_, each)| !each.written.is_empty() || !each.updated.is_empty()) {
        let mut bytes = footprint.written.clone();
        bytes.add(&footprint.updated);
        history.write(&buffers[id], &bytes, Writer::Launch(Arc::clone(past)));
        let buffer = history.of_mut(id);
        buffer.output.add(&bytes);
        buffer.last_writer = Some(Arc::clone(past));
        // An atomic's sum is never in a register, and floats of two bytes are stored as plain bits.
        buffer.is_unscreened |= !footprint.updated.is_empty() || buffer.element.is_some_and(|ty| ty.size() == 2);
        // A device does not notice floats that are moved as plain bits.
        let moves_bits = suspect_type.is_some() && stores_bits(launch, &buffers[id], buffers);
        let is_untyped = buffers[id].element.is_none();
        buffer.moved_in = suspect_type.filter(|_| moves_bits && is_untyped).or(buffer.moved_in);
        for kind in [NonFinite::Infinity, NonFinite::NaN] {
            let source = first_stores[kind].as_ref().or(past.inherited[kind].as_ref().filter(|_| moves_bits));
            buffer.first_stores[kind] = source.cloned().or(buffer.first_stores[kind].take());
        }
    }
}

/// Whether a launch may store in a buffer by instructions that are not known to be for floats.
fn stores_bits(launch: &Launch, buffer: &Buffer, buffers: &Buffers) -> bool {
    let sites = sites_at(launch, buffer, buffers);
    sites.is_empty() || sites.iter().any(|site| !site.float && !matches!(site.action, Action::Load { .. }))
}

/// What a library writes is no kernel's output, since it cannot be followed back.
pub(super) fn library_call(call: &Call, request: &LibraryCall, history: &mut History, buffers: &Buffers) {
    history.now += 1;
    for (operand, buffer, bytes) in request.footprint(buffers) {
        history.of_mut(buffer.id).element.get_or_insert(operand.number);
        if operand.is_written() {
            history.write(buffer, &bytes, Writer::Library(call.api, call.stack.clone()));
            history.of_mut(buffer.id).output.subtract(&bytes);
        }
    }
}

/// One side of a copy, as offsets into its buffer.
pub(super) fn offsets(rows: Rows, buffer: &Buffer) -> ByteSet {
    rows.each().map(|row| row.start - buffer.base.0..(row.end - buffer.base.0).min(buffer.size)).collect()
}

/// Enters a copy or a memset.
pub(super) fn transfer(moved: Movement, stack: &Stack, history: &mut History, buffers: &Buffers) {
    let Some(target) = buffers.live_at(moved.to.start) else { return };
    let (stack, bytes) = (stack.clone(), offsets(moved.to, target));
    let source = moved.from.and_then(|from| buffers.live_at(from.start));
    let writer = match (moved.from, source) {
        (Some(from), Some(source)) => Writer::Copy { stack, source: source.id, from, to: moved.to },
        (Some(_), None) => Writer::Upload(stack),
        (None, _) => Writer::Memset(stack),
    };
    // What a copy brings to where the host can see it has been judged as delivered.
    let passed_on = source.map(|source| history.of(source.id)).filter(|source| !source.output.is_empty());
    let passed_on = passed_on.filter(|_| !target.memory.is_host_visible());
    let passed_on = passed_on.map(|source| (source.first_stores.clone(), source.last_writer.clone()));
    let element = source.and_then(|source| history.of(source.id).element);
    history.now += 1;
    history.write(target, &bytes, writer);
    let buffer = history.of_mut(target.id);
    buffer.element = buffer.element.or(element);
    match passed_on {
        Some((first_stores, last_writer)) => {
            buffer.output.add(&bytes);
            buffer.last_writer = last_writer;
            let known = std::mem::take(&mut buffer.first_stores);
            buffer.first_stores = ByNonFinite::from_fn(|kind| first_stores[kind].clone().or(known[kind].clone()));
        }
        None => buffer.output.subtract(&bytes),
    }
}
