//! Source lines and diffs.

use colored::{ColoredString, Colorize};

use super::fill;
use crate::report::page::{Change, Line, Listing, Syntax};

pub fn draw(listing: &Listing) -> String {
    let digits = listing.hunks.iter().flatten().map(|line| line.number.to_string().len()).max().unwrap_or(0);
    let hunk = |lines: &Vec<Line>| lines.iter().map(|line| draw_line(line, digits) + "\n").collect::<String>();
    listing.hunks.iter().map(hunk).collect::<Vec<_>>().join(&format!("{}\n", "...".bright_blue()))
}

/// A line too long for the screen goes on under itself: the end of it may be the point.
fn draw_line(line: &Line, digits: usize) -> String {
    let number = format!("{:>digits$}", line.margin()).bright_blue();
    let sign = match line.change {
        Change::Kept => "|".bright_blue(),
        changed => token(&changed.sign().to_string(), Syntax::Other, changed),
    };
    // Coloured word by word, so that no colour runs on into the margin of the next row.
    let words = line.tokens.iter().map(|(syntax, text)| {
        let word =
            |word: &str| if word.is_empty() { String::new() } else { token(word, *syntax, line.change).to_string() };
        text.split(' ').map(word).collect::<Vec<_>>().join(" ")
    });
    fill(&words.collect::<String>(), &format!("{number} {sign} "), &format!("{:digits$} {sign} {:8}", "", ""))
}

fn token(text: &str, syntax: Syntax, change: Change) -> ColoredString {
    match (change, syntax) {
        (Change::Removed, _) => text.red(),
        (Change::Added, _) => text.green(),
        (Change::Kept, Syntax::Other) => text.normal(),
        (Change::Kept, Syntax::Comment) => text.dimmed(),
        (Change::Kept, Syntax::Literal) => text.yellow(),
        (Change::Kept, Syntax::Cuda) => text.cyan(),
        (Change::Kept, Syntax::Keyword) => text.magenta(),
    }
}
