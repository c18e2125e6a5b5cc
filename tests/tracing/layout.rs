//! The host and the hooks must agree on the structures that they share.

use std::fs;
use std::mem::offset_of;
use std::process::Command;

use libtest_mimic::Failed;
use pitfalls::evidence::DoubtKind;
use pitfalls::gpu::layout::{
    self, Code, MixedRow, Move, Piece, Plan, Reader, Region, Report, Slot, View, form, traits,
};
use pitfalls::toolkit::Toolkit;

/// An expression of C++, and what it must equal.
type Fact = (String, u64);

/// The size of a structure, and the place and size of each field. Leaving a field out does not compile.
macro_rules! structure {
    ($name:ident: $($field:ident),*) => {{
        let $name { $($field),* } = bytemuck::Zeroable::zeroed();
        let name = stringify!($name);
        vec![(format!("sizeof({name})"), size_of::<$name>() as u64), $(
            (format!("offsetof({name}, {})", stringify!($field)), offset_of!($name, $field) as u64),
            (format!("sizeof({name}::{})", stringify!($field)), size_of_val(&$field) as u64)
        ),*]
    }};
}

/// Constants that have the same name on both sides, after a prefix.
macro_rules! constants {
    ($rust:ident as $prefix:literal: $($name:ident),*) => {
        vec![$((concat!($prefix, stringify!($name)).to_owned(), $rust::$name as u64)),*]
    };
}

fn facts() -> Vec<Fact> {
    let steps = "ACCESS RETURNED FENCE BARRIER ARRIVE DEPART SYNC_WARP MISMATCH EXIT ABORT MALLOC FREE".split(' ');
    let codes = {
        use Code::*;
        [Access, Returned, Fence, Barrier, Arrive, Depart, SyncWarp, Mismatch, Exit, Abort, Malloc, Free, Leap]
    };
    let others = [
        ("HEAP_RED_ZONE", pitfalls::evidence::HEAP_RED_ZONE),
        ("SHARED_REGION", Region::SHARED),
        ("HARMLESS", DoubtKind::Harmless as u64),
        ("SERIOUS", DoubtKind::Serious as u64),
        ("STRAY", DoubtKind::Stray as u64),
        ("DOUBT_KINDS * sizeof(*Plan::doubted)", size_of::<layout::Doubts>() as u64),
        ("SAVE", Move::Save as u64),
        ("RESTORE", Move::Restore as u64),
        ("offsetof(Inbox, results)", (layout::INBOX_ROWS * size_of::<MixedRow>()) as u64),
        ("sizeof(*Plan::cells)", layout::CELL),
        ("sizeof(*Plan::blocks)", size_of::<layout::Marks>() as u64),
    ];
    [
        structure!(Region: start, size, cells, marks, granule, unit, flags, values),
        structure!(Slot: ready, site, block, mask, phase, step, warp, extra, rows),
        structure!(Reader: consumed, dead, unused),
        structure!(Report: sampled, recorded, reader, suppressed, muted, left, mixed, infinity, nan, swept, tiles),
        structure!(Plan: regions, report, doubted, cells, pages, blocks, slots, reader, samples, survey, views, flags,
            capacity, first_sorted, sorted, shared_cells, phase_bits, dynamic_shared, view_count, variables, spills,
            spill_locks, spill_count, wide_pages, tile),
        structure!(View: handle, base, pitch, sides, modes, texel, levels, flags, level_bias, level_range),
        constants!(View as "View::": SURFACE, VOLUME, LINEAR, FILTERS, FILTERS_LEVELS, NORMALIZED),
        constants!(form as "": CUBE, INDEXED, GATHER),
        structure!(MixedRow: index, planes),
        structure!(Piece: live, kept, size),
        constants!(traits as "": LOADS, STORES, ATOMIC, USED, NARROW, ORDERED, SHARED, GENERIC, RELATIVE, FOLLOWED,
            QUIET, HALVES, FLOATS, DOUBLES, SIGNALS, WIDENED, DEFERRED, EXCUSABLE, OBJECT_SHIFT),
        constants!(Region as "Region::": SEARCH, FOREIGN, FREED, SCREENED, READ_ONLY, MARKED, TRUSTED),
        constants!(Slot as "Slot::": IN_SHARED, IN_LOCAL, VALUES, FATAL),
        constants!(Plan as "Plan::": SCREEN, TRACE, LIVE, RACES, PUBLISHES, UNWRITTEN, VALUES, GRID),
        constants!(layout as "": SERIOUS_CLASSES, HARMLESS_CLASSES, STRAY_CLASSES, MARKED_BLOCKS, BLOCK_BYTES, PAGE, PLANES, INBOX_ROWS, VALUE_CELLS,
            GRID_SHIFT, NARROWEST_TILE),
        steps.zip(codes).map(|(step, code)| (step.to_owned(), code as u64)).collect(),
        others.map(|(expression, value)| (expression.to_owned(), value)).into(),
    ]
    .concat()
}

/// Has the compiler assert, of the header, what is true of the Rust types.
pub fn agrees_with_the_header() -> Result<(), Failed> {
    let assertion =
        |(left, right): Fact| format!("static_assert(({left}) == {right}ull, \"{left} is not {right}\");\n");
    let assertions: String = facts().into_iter().map(assertion).collect();
    let folder = tempfile::tempdir()?;
    let header = include_str!("../../kernels/tracing/layout.cuh").replace("#pragma once", "#include <cstddef>");
    fs::write(folder.path().join("layout.cu"), header + &assertions)?;
    let output = Command::new(Toolkit::find()?.nvcc).args(["-ptx", "layout.cu"]).current_dir(&folder).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
