//! Which thread touched which element, for the first threads of a launch.

use std::collections::{BTreeMap, BTreeSet};

use super::{Drawing, Picture};
use crate::evidence::Shape;
use crate::findings::{Account, LaunchAccount, Touch, TouchKind, amount};
use crate::report::page::{Entry, Table, Tone};

const MOST_THREADS: usize = 6;

/// The characters that the elements' columns may take together.
const WIDTH: usize = 50;

/// The first launch seen to write `buffer`, unless it had only one thread.
pub fn of_writers(account: &Account, buffer: &str) -> Option<Picture> {
    let writes = |touch: &Touch| touch.buffer == buffer && touch.kind != TouchKind::Read;
    let launch = account.launches.iter().find(|launch| launch.touches.iter().any(writes))?;
    (launch.shape.threads() > 1).then(|| picture(account, launch, buffer))
}

/// Whether thread `i` was only ever seen at element `i`, which needs no picture.
pub fn is_one_each(account: &Account, buffer: &str) -> bool {
    account.launches.iter().all(|launch| {
        let own = |touch: &Touch| touch.block * launch.shape.block.count() + u64::from(touch.thread);
        launch.touches.iter().all(|touch| touch.buffer != buffer || touch.element == own(touch) as i64)
    })
}

/// The first launch seen to leave a buffer.
pub fn of_strays(account: &Account) -> Option<Picture> {
    let stray =
        |launch: &LaunchAccount| Some(picture(account, launch, &launch.touches.iter().find(|t| t.stray)?.buffer));
    account.launches.iter().find_map(stray)
}

fn picture(account: &Account, launch: &LaunchAccount, buffer: &str) -> Picture {
    let mut threads = BTreeMap::<_, Vec<&Touch>>::new();
    for touch in launch.touches.iter().filter(|touch| touch.buffer == buffer) {
        threads.entry((touch.block, touch.thread)).or_default().push(touch);
    }
    let first_stray = threads.values().position(|touches| touches.iter().any(|touch| touch.stray));
    let skipped = first_stray.unwrap_or(0).saturating_sub(MOST_THREADS / 2);
    let threads: Vec<_> = threads.into_iter().skip(skipped).take(MOST_THREADS).collect();
    let shown: Vec<&Touch> = threads.iter().flat_map(|(_, touches)| touches).copied().collect();

    let known = account.buffers.iter().find(|known| known.name == buffer);
    let elements = columns(&shown, known.map_or(0, |known| known.bytes / known.element.max(1)));
    let rows = threads.iter().map(|((block, thread), touches)| {
        let Shape { grid, block: sides, .. } = launch.shape;
        let block = if grid.count() > 1 { format!("block {} ", grid.coordinates(*block)) } else { String::new() };
        let thread = sides.coordinates((*thread).into());
        let marks = elements.iter().map(|&element| mark(touches, element));
        std::iter::once(format!("{block}thread {thread}").into()).chain(marks).collect()
    });
    let header = std::iter::once(String::new()).chain(elements.iter().map(|&element| index(&shown, element)));
    let selection = match launch.shape.threads() {
        all if all == threads.len() as u64 => String::new(),
        all => format!(" {} of {} shown.", threads.len(), amount(all, "thread")),
    };
    Picture {
        title: format!("Who touched what in `{buffer}`, in `{}{}`", launch.kernel, launch.shape),
        drawing: Drawing::Touches(Table::new(header, rows)),
        caption: Some(format!("{}.{selection}", legend(&shown))),
    }
}

/// As many elements as fit: stray ones first, then the others touched, then those that follow them.
fn columns(touches: &[&Touch], length: u64) -> BTreeSet<i64> {
    let touched: BTreeSet<i64> = touches.iter().map(|touch| touch.element).collect();
    let strays = touches.iter().filter(|touch| touch.stray).map(|touch| touch.element);
    let length = if touches.iter().any(|touch| touch.row_and_column.is_some()) { 0 } else { length };
    let following = touched.last().map_or(0, |last| last.saturating_add(1).max(0))..length as i64;
    let (mut columns, mut width) = (BTreeSet::new(), 0);
    for element in strays.chain(touched.iter().copied()).chain(following.take(4)) {
        if !columns.contains(&element) {
            width += index(touches, element).len() + 2;
        }
        if width > WIDTH {
            break;
        }
        columns.insert(element);
    }
    columns
}

fn index(touches: &[&Touch], element: i64) -> String {
    touches.iter().find(|touch| touch.element == element).map_or_else(|| format!("[{element}]"), |touch| touch.index())
}

fn mark(touches: &[&Touch], element: i64) -> Entry {
    let here: Vec<_> = touches.iter().filter(|touch| touch.element == element).collect();
    let mut kinds = KINDS.iter().filter(|(kind, ..)| here.iter().any(|touch| touch.kind == *kind));
    let letters: String = kinds.clone().map(|(_, letter, _)| letter).collect();
    match kinds.next_back() {
        None => Tone::Quiet.entry("·"),
        Some(_) if here.iter().any(|touch| touch.stray) => Tone::Bad.entry(letters + "!"),
        Some((kind, ..)) => kind.tone().entry(letters),
    }
}

const KINDS: [(TouchKind, char, &str); 3] =
    [(TouchKind::Read, 'R', "read"), (TouchKind::Write, 'W', "write"), (TouchKind::Atomic, 'A', "atomic")];

fn legend(touches: &[&Touch]) -> String {
    let kinds = KINDS.iter().filter(|(kind, ..)| touches.iter().any(|touch| touch.kind == *kind));
    let stray = touches.iter().any(|touch| touch.stray).then(|| "! outside the array".to_owned());
    kinds.map(|(_, letter, word)| format!("{letter} {word}")).chain(stray).collect::<Vec<_>>().join(", ")
}
