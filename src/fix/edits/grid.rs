//! The size and the axes of a launch.

use super::case::{Candidate, Case};
use crate::findings::{Cause, Mode};
use crate::fix::source::Edit;
use crate::fix::syntax::{AXES, Kernel, Launch, Node, operand};

/// The threads that every GPU allows in a block.
const MOST_THREADS: u64 = 1024;

/// The usual side of a block, for one, two and three dimensions.
const USUAL_SIDE: [u64; 3] = [256, 16, 8];

/// How many `each` it takes to hold `count`.
fn rounded_up(count: &str, each: &str) -> String {
    let count = if count.contains(['<', '>', '?', '&', '|', '^']) { operand(count) } else { count.into() };
    match each.parse::<u64>() {
        Ok(0 | 1) => count,
        Ok(each) => format!("({count} + {}) / {each}", each - 1),
        Err(_) => {
            format!("({count} + {0} - 1) / {0}", if each.contains('*') { format!("({each})") } else { operand(each) })
        }
    }
}

/// Rounds up the division that gives one side of a grid, unless it is known to leave no remainder.
fn round_side_up(side: Node) -> Option<Edit> {
    let side = side.origin();
    let is_ceil = side.callee().is_some_and(|name| name.trim_end_matches('f').ends_with("ceil"));
    let division = if is_ceil { side.arguments().pop()?.bare() } else { side };
    let (count, "/", each) = division.binary()? else { return None };
    let is_exact = count.value().zip(each.value()).is_some_and(|(count, each)| count.is_multiple_of(each));
    let is_rounded = count.bare().binary().is_some_and(|(_, operator, last)| {
        operator == "-" && last.text() == "1"
            || operator == "+"
                && (last.text().contains(each.bare().text())
                    || last.value().is_some_and(|last| Some(last + 1) == each.value()))
    });
    let is_real = is_ceil
        && division
            .descendants()
            .any(|node| node.is("cast_expression") || node.is("number_literal") && node.text().contains('.'));
    (!is_exact && !is_rounded && !is_real).then(|| match is_ceil {
        true => each.prefix("(double)"),
        false => division.replace(rounded_up(count.text(), each.text())),
    })
}

/// Also rounds the same division elsewhere in its function, where it counts the blocks' results.
pub fn round_up<'a>(case: &Case<'a>) -> Option<Candidate> {
    let with_repeats = |side: Node<'a>| {
        let divisions = side.function().into_iter().flat_map(|function| function.all("binary_expression"));
        divisions.filter(move |other| other.reads_as(side)).chain([side])
    };
    let sides = case.launch()?.grid.sides().into_iter().map(Node::origin).flat_map(with_repeats);
    Some(Candidate::new("round the number of blocks up", sides.filter_map(round_side_up)))
}

/// For a loop that launches once for each part, and counts the parts by a division.
pub fn round_parts_up(case: &Case) -> Option<Candidate> {
    let conditions =
        case.launch()?.call.ancestors().filter(|node| node.is_loop()).filter_map(|node| node.field("condition"));
    let edit = conditions
        .filter_map(|condition| condition.bare().binary())
        .find_map(|(_, operator, parts)| round_side_up(parts).filter(|_| operator == "<"));
    Some(Candidate::new("round the number of launches up", edit))
}

pub fn round_up_from_zero(case: &Case) -> Option<Candidate> {
    round_up(case)
        .filter(|_| case.shape().is_some_and(|shape| shape.grid.count() == 0 && shape.block.count() <= MOST_THREADS))
}

pub fn exchange_axes(case: &Case) -> Option<Candidate> {
    let (launch, shape) = (case.launch()?, case.shape()?);
    let [x, y, ..] = launch.grid.sides()[..] else { return None };
    let is_for = |side: usize, axis: usize| {
        Some(launch.call.in_caller(launch.kernel()?.index(axis)?.limit()?) == launch.extent(side)?.text())
    };
    let is_shown = is_for(0, 1) == Some(true) || case.finding.cause == Some(Cause::GridAxesExchanged);
    let edits = match shape.block.0[0] == shape.block.0[1] && !x.text().contains(".x") {
        true => x.exchange(y),
        false => launch.extent(0)?.exchange(launch.extent(1)?),
    };
    let is_possible = is_shown || is_for(0, 0) != Some(true) && shape.grid.0[0] != shape.grid.0[1];
    is_possible.then(|| Candidate::new("exchange the grid's x and y", edits).guess_if(!is_shown))
}

pub fn exchange_grid_and_block(case: &Case) -> Option<Candidate> {
    let (launch, shape) = (case.launch()?, case.shape()?);
    // A number of blocks is what results from a division.
    let is_divided = |setting: Node| setting.expanded().iter().any(|node| node.operator() == "/");
    let is_shown = is_divided(launch.block) && !is_divided(launch.grid);
    ((is_shown || case.finding.cause == Some(Cause::GridAndBlockExchanged)) && shape.grid.count() <= MOST_THREADS).then(
        || Candidate::new("put the grid before the block", launch.grid.exchange(launch.block)).guess_if(!is_shown),
    )
}

/// Gives a grid or a block these sides, where they are defined.
fn resize(setting: Node, sides: &[String]) -> Vec<Edit> {
    let old = setting.sides();
    let is_launched = |name: &Node| name.parent().is_some_and(|user| user.is("kernel_call_syntax"));
    // Another launch may be right as it is.
    if setting.variable().is_some_and(|variable| variable.uses().filter(is_launched).count() > 1) {
        let is_same = old.iter().map(|side| side.text()).eq(sides);
        return Vec::from_iter((!is_same).then(|| setting.replace(as_setting(sides))));
    }
    if old.len() == sides.len() {
        let differing = old.into_iter().zip(sides).filter(|(old, new)| old.text() != *new);
        // A variable that nothing else uses would be left unused.
        let own = |old: Node<'_>| {
            old.variable().is_some_and(|variable| variable.uses().count() == 1 && !variable.is_global())
        };
        return differing
            .map(|(old, new)| if own(old) { old.definition().replace(new) } else { old.replace(new) })
            .collect();
    }
    let definition = setting.definition();
    vec![match definition.kind() {
        "argument_list" | "initializer_list" => definition.replace(format!("({})", sides.join(", "))),
        _ => if setting.is_dim3() { definition } else { setting }.replace(as_setting(sides)),
    }]
}

fn as_setting(sides: &[String]) -> String {
    if let [only] = sides { only.clone() } else { format!("dim3({})", sides.join(", ")) }
}

fn dimensions(kernel: Kernel) -> usize {
    (0..AXES.len()).rfind(|&axis| kernel.index(axis).is_some()).map_or(1, |axis| axis + 1)
}

/// The elements that a launch is for along an axis, as the host writes them, and their number if that is known.
fn elements<'a>(case: &Case<'a>, launch: Launch<'a>, axis: usize) -> Option<(String, Option<u64>)> {
    let kernel = launch.kernel()?;
    if let Some(limit) = kernel.index(axis).and_then(|index| index.limit()) {
        return Some((launch.call.in_caller(limit), case.value(limit)));
    }
    let length = case.allocation().and_then(|allocation| allocation.length()).filter(|_| dimensions(kernel) == 1);
    length.or_else(|| launch.extent(axis)).map(|length| (length.text().into(), case.value(length)))
}

/// Launches a thread for each element that the kernel's guards admit.
pub fn cover(case: &Case) -> Option<Candidate> {
    let (launch, shape, kernel) = (case.launch()?, case.shape()?, case.kernel()?);
    let (mut grid, mut block, mut is_short) = (Vec::new(), Vec::new(), false);
    for (axis, letter) in AXES.iter().enumerate().take(dimensions(kernel)) {
        let written = |setting: Node| setting.sides().get(axis).map_or("1", |side| side.text()).to_owned();
        let (count, number) = elements(case, launch, axis)?;
        let reads = |builtin| kernel.0.axes_of(builtin).contains(&axis);
        let (by_block, by_thread) = kernel
            .index(axis)
            .map_or((reads("blockIdx"), reads("threadIdx")), |index| (index.by_block, index.by_thread));
        let (blocks, threads) = (u64::from(shape.grid.0[axis]), u64::from(shape.block.0[axis]));
        let reached = if by_block { blocks } else { 1 } * if by_thread { threads } else { 1 };
        let is_enough = number.is_some_and(|number| reached >= number);
        let usual = USUAL_SIDE[dimensions(kernel) - 1];
        let named = launch
            .block
            .variable()
            .filter(|block| launch.block.is_dim3() && launch.grid.definition().start() > block.name.start());
        let side = named.map_or(written(launch.block), |block| format!("{}.{letter}", block.text()));
        let (blocks, threads) = match (by_block, by_thread) {
            _ if is_enough => (written(launch.grid), written(launch.block)),
            (true, false) if !reads("threadIdx") => (count, "1".into()),
            (true, false) => (count, written(launch.block)),
            (false, true) if !reads("blockIdx") => ("1".into(), count),
            (true, true) if threads > 1 => (rounded_up(&count, &side), written(launch.block)),
            (true, true) if number.is_none_or(|number| number > usual) => {
                (rounded_up(&count, &usual.to_string()), usual.to_string())
            }
            _ => (written(launch.grid), count),
        };
        is_short |= !is_enough;
        grid.push(blocks);
        block.push(threads);
    }
    // A side that the kernel does use, though not through an index of its own, must stay.
    let keep = |sides: &mut Vec<String>, setting: Node, builtin| {
        let used = kernel.0.axes_of(builtin).into_iter().max().map_or(0, |axis| axis + 1);
        sides.extend(setting.sides().iter().take(used).skip(sides.len()).map(|side| side.text().to_owned()));
    };
    keep(&mut grid, launch.grid, "blockIdx");
    keep(&mut block, launch.block, "threadIdx");
    let edits = [resize(launch.grid, &grid), resize(launch.block, &block)].concat();
    let is_guess = kernel.index(0).and_then(|index| index.limit()).is_none() || kernel.has_shared_memory();
    is_short.then(|| Candidate::new("launch a thread for each element", edits).guess_if(is_guess))
}

/// Spreads a block that is too large over several.
pub fn smaller_block(case: &Case) -> Option<Candidate> {
    let (launch, shape, kernel) = (case.launch()?, case.shape()?, case.kernel()?);
    let sides = launch.block.sides();
    let usual = *USUAL_SIDE.get(sides.len().checked_sub(1)?)?;
    // Threads that work together cannot be parted by an edit of the launch.
    if shape.block.count() <= usual.pow(sides.len() as u32) || kernel.has_shared_memory() && shape.grid.count() == 1 {
        return None;
    }
    let (mut edits, mut grid) = (Vec::new(), Vec::new());
    for (axis, &side) in sides.iter().enumerate() {
        let old = launch.grid.sides().get(axis).copied();
        let divisor = launch.division(axis).map(|(_, each)| each);
        let follows = |setting: Node| {
            setting.variable().is_some_and(|variable| divisor.is_some_and(|divisor| divisor.mentions(variable.text())))
        };
        let (count, each) = match (follows(launch.block) || follows(side), divisor.zip(launch.extent(axis))) {
            (true, Some((divisor, extent))) => {
                edits.push(if follows(side) { side.definition() } else { side }.replace(usual.to_string()));
                let is_kept = extent.value().is_some_and(|count| count.is_multiple_of(usual))
                    || old?.definition().callee().is_some()
                    || old?.definition().text().contains('+');
                if is_kept {
                    grid.push(old?.text().into());
                    continue;
                }
                (extent.text().into(), divisor.text().into())
            }
            _ => {
                edits.push(side.replace(usual.to_string()));
                let all = match old.filter(|_| shape.grid.0[axis] > 1) {
                    Some(old) => format!("{} * {}", operand(old.text()), operand(side.text())),
                    None => side.text().into(),
                };
                (elements(case, launch, axis).map_or(all, |(count, _)| count), usual.to_string())
            }
        };
        grid.push(rounded_up(&count, &each));
    }
    edits.extend(resize(launch.grid, &grid));
    Some(Candidate::new(format!("use more blocks, of {} threads each", usual.pow(sides.len() as u32)), edits))
}

/// For a kernel that never reads `blockIdx` and shares its work through shared memory.
pub fn one_block(case: &Case) -> Option<Candidate> {
    let (launch, kernel) = (case.launch()?, case.kernel()?);
    let length =
        case.allocation()?.length().filter(|length| length.value().is_none_or(|length| length <= MOST_THREADS))?;
    let edits = [resize(launch.grid, &["1".into()]), resize(launch.block, &[length.text().into()])].concat();
    (kernel.has_shared_memory() && !kernel.0.mentions("blockIdx") && dimensions(kernel) == 1)
        .then(|| Candidate::new("launch one block, with a thread for each element", edits))
}

/// Gives a block one thread along the axis that its kernel does not read, where the others repeat that thread's work.
pub fn without_unused_axis(case: &Case) -> Option<Candidate> {
    let Some(Cause::UnusedBlockAxis { axis }) = case.finding.cause else { return None };
    let side = *case.launch()?.block.sides().get(axis as usize).filter(|_| case.finding.mode == Mode::GlobalRace)?;
    Some(Candidate::new(format!("give the block one thread along {axis}"), [side.replace("1")]).guess_if(true))
}
