//! Follows the bytes of a copy or memset.

use super::Checker;
use super::host::{self, BufferUse};
use super::scalars::ScalarSizes;
use crate::evidence::{Buffer, Buffers, ByteSet, Call, Memory, Movement, Rows};
use crate::findings::Severity;

/// One side of a copy that lies in a buffer.
struct Part<'b> {
    buffer: &'b Buffer,
    rows: Rows,
    bytes: ByteSet,
}

impl<'b> Part<'b> {
    fn of(rows: Rows, buffers: &'b Buffers) -> Option<Self> {
        let buffer = buffers.live_at(rows.start)?;
        let bytes = rows.each().map(|row| row.start - buffer.base.0..row.end - buffer.base.0).collect();
        Some(Self { buffer, rows, bytes })
    }

    /// Where in `target` the bytes land that are in `set`, or with `present` false, that are not.
    fn landing(&self, target: &Part, set: &ByteSet, present: bool) -> ByteSet {
        let mut landed = ByteSet::default();
        for (read, written) in self.rows.each().zip(target.rows.each()) {
            let (start, to) = (read.start - self.buffer.base.0, written.start - target.buffer.base.0);
            let runs = set.runs_in(start..start + self.rows.width, present);
            runs.for_each(|run| landed.insert(run.start - start + to..run.end - start + to));
        }
        landed
    }
}

impl Checker {
    pub(super) fn transfer(&mut self, call: &Call, movement: Movement, buffers: &Buffers) {
        let (to, from) = (Part::of(movement.to, buffers), movement.from.and_then(|rows| Part::of(rows, buffers)));
        let read =
            from.iter().map(|from| (from.buffer.id, BufferUse { read: from.bytes.clone(), ..BufferUse::default() }));
        let written =
            to.iter().map(|to| (to.buffer.id, BufferUse { written: to.bytes.clone(), ..BufferUse::default() }));
        self.enqueue(
            movement.when.stream,
            &format!("`{}`", call.api),
            &call.stack,
            read.chain(written).collect(),
            buffers,
        );

        from.iter().for_each(|from| self.use_result(from.buffer.id));
        match (&from, &to) {
            (Some(from), Some(to)) if !to.buffer.memory.is_host_visible() => self.copy_on_device(call, from, to),
            _ => {
                from.iter().for_each(|from| self.deliver(call, from, buffers));
                to.iter().for_each(|to| self.overwrite(call, to, ScalarSizes::default()));
            }
        }
    }

    fn overwrite(&mut self, call: &Call, Part { buffer, bytes, .. }: &Part, widths: ScalarSizes) {
        self.unmade.remove(&buffer.id);
        self.contents.upload(buffer.id, bytes, widths, call);
        self.precision.upload(call, buffer);
        self.results.overwrite(buffer.id, bytes, &call.stack);
        self.shortfalls.overwrite(buffer.id, bytes);
        self.garbage.overwrite(buffer.id, bytes);
    }

    /// Whatever is wrong with the bytes goes with them.
    fn copy_on_device(&mut self, call: &Call, from: &Part, to: &Part) {
        let (source, target) = (from.buffer.id, to.buffer.id);
        let defined = self.contents.defined(from.buffer).filter(|_| from.buffer.memory != Memory::Variable);
        let unset = defined.map(|defined| from.landing(to, defined, false));
        let tainted: Vec<_> =
            self.garbage.tainted(source).map(|(id, bytes)| (id, from.landing(to, bytes, true))).collect();
        let widths = self.contents.state(source).filter(|_| unset.is_some()).map(|state| state.widths);

        self.shortfalls.copy(source, &from.bytes, &call.stack);
        self.overwrite(call, to, widths.unwrap_or_default());
        self.results.forward((source, &from.bytes), (target, &to.bytes));
        unset.into_iter().for_each(|bytes| self.contents.unset(to.buffer, &bytes));
        for (cause, bytes) in tainted.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
            self.garbage.taint(target, &bytes, cause);
        }
        self.explanation(source).into_iter().for_each(|cause| self.contents.blame(target, cause));
    }

    /// The bytes reach the host.
    fn deliver(&mut self, call: &Call, Part { buffer, bytes, .. }: &Part, buffers: &Buffers) {
        self.contents.copy_back(buffer.id, bytes);
        self.causes.examine_fetch(buffer, &mut self.contents, buffers, &self.sources, &mut self.log);
        self.precision.fetch(call, buffer, &self.contents);
        self.results.fetch(buffer.id, bytes, call);
        let is_short = self.shortfalls.copy(buffer.id, bytes, &call.stack);
        let garbage =
            self.garbage.deliver(buffer, bytes, (&call.stack, "the result is copied back here"), &mut self.log);
        let cause = match garbage {
            None if !is_short => host::unwritten_output(&call.stack, buffer, bytes, &self.contents)
                .or_else(|| host::untouched_end(&call.stack, buffer, bytes, &self.contents))
                .map(|finding| self.log.file_unless(self.explanation(buffer.id), finding)),
            cause => cause,
        };
        if let Some(cause) = cause.filter(|&cause| self.log.finding(cause).severity != Severity::Note) {
            self.contents.blame(buffer.id, cause);
        }
    }
}
