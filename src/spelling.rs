//! Guesses which name a user meant to type.

use std::fmt;

/// How alike a typo and a name must be for the name to be offered, from 0 to 1.
const LIKENESS: f64 = 0.7;
/// The most names that are offered.
const MOST: usize = 4;

/// The names nearest to one that is unknown. Shown as "did you mean ...?", or else as where to look.
#[derive(Debug, PartialEq, Eq)]
pub struct Suggestion {
    pub(crate) names: Vec<String>,
    /// The command that lists every name.
    listing: &'static str,
}

impl Suggestion {
    /// `known` pairs each spelling with the name to offer for it. One name's spellings must be adjacent.
    pub(crate) fn new(asked: &str, known: impl Iterator<Item = (String, String)>, listing: &'static str) -> Self {
        let scored: Vec<_> = known.map(|(spelling, name)| (likeness(asked, &spelling), name)).collect();
        let best = scored.iter().map(|scored| scored.0).fold(LIKENESS, f64::max);
        let mut names: Vec<_> = scored.into_iter().filter(|scored| scored.0 >= best).map(|scored| scored.1).collect();
        names.dedup();
        names.truncate(MOST);
        Self { names, listing }
    }
}

impl fmt::Display for Suggestion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.names[..] {
            [] => write!(f, "`{}` shows them all", self.listing),
            names => write!(f, "did you mean `{}`?", names.join("` or `")),
        }
    }
}

/// Edit distance catches slips of the finger, and shared pairs of letters catch words out of order.
fn likeness(asked: &str, spelling: &str) -> f64 {
    match asked.len() > 3 && spelling.contains(asked) {
        true => 1.0,
        false => strsim::normalized_damerau_levenshtein(spelling, asked).max(strsim::sorensen_dice(spelling, asked)),
    }
}

/// Points out the first character of a line that looks like a space, or like nothing, and is neither.
pub fn invisible_character(line: &str) -> Option<String> {
    let name = |character: char| match character {
        '\u{a0}' | '\u{202f}' => Some("a non-breaking space"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => Some("an invisible character"),
        _ => (character.is_whitespace() && !character.is_ascii()).then_some("an unusual space"),
    };
    let (column, code, name) =
        (1..).zip(line.chars()).find_map(|(column, character)| Some((column, character as u32, name(character)?)))?;
    Some(format!("column {column} holds {name} (U+{code:04X}), as pasted text often does; retype the line"))
}
