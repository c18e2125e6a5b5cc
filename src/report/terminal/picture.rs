//! Pictures in characters.

use colored::Colorize;

use super::{bare, fill, paint, paragraphs, table};
use crate::report::page::picture::{Drawing, Map, State};
use crate::report::page::{Picture, Tone};

const CELLS_IN_A_ROW: usize = 64;

pub fn draw(picture: &Picture) -> String {
    let drawing = match &picture.drawing {
        Drawing::Map(cells) => map(cells),
        Drawing::Touches(rows) | Drawing::Race(rows) | Drawing::Calls(rows) => table::unframed(rows),
    };
    let caption = picture.caption.iter().map(|caption| paragraphs(&bare(caption), Tone::Quiet, "  "));
    format!("{}\n{drawing}\n{}", fill(&bare(&picture.title).bold().to_string(), "", ""), caption.collect::<String>())
}

fn map(map: &Map) -> String {
    let marks = |state: State, count| paint(&state.look().0.to_string().repeat(count), state.look().1).to_string();
    let index = |first: u64| format!("[{first}]");
    let margin = map.rows(CELLS_IN_A_ROW).map(|(first, _)| index(first).len()).max().unwrap_or(0);
    let rows = map.rows(CELLS_IN_A_ROW).map(|(first, cells)| {
        let cells: String = cells.chunk_by(State::eq).map(|run| marks(run[0], run.len())).collect();
        format!("  {:>margin$} {cells}\n", index(first))
    });
    let legend: Vec<_> = map.legend().map(|state| format!("{} {state}", marks(state, 1))).collect();
    rows.collect::<String>() + &fill(&legend.join("   "), "  ", "  ")
}
