//! Numbered lines of CUDA source: whole, in excerpts, or as a diff.

use std::sync::LazyLock;

use regex::Regex;
use similar::{ChangeTag, TextDiff};

use super::Tone;
use crate::findings::Finding;
use crate::report::printable;

/// Lines of source, in runs with gaps between them.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub hunks: Vec<Vec<Line>>,
}

/// A line of a listing.
#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    /// Counted from 1. An added line has its number in the new text.
    pub number: usize,
    pub change: Change,
    /// The text, already [`printable`].
    pub tokens: Vec<(Syntax, String)>,
    /// What findings say of this line.
    pub labels: Vec<(Tone, String)>,
}

impl Line {
    /// The number for the margin. An added line has none, so that all are those of the old text.
    pub fn margin(&self) -> String {
        if self.change == Change::Added { String::new() } else { self.number.to_string() }
    }
}

/// What a diff does to a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Change {
    Kept,
    Removed,
    Added,
}

impl Change {
    pub fn sign(self) -> char {
        match self {
            Self::Kept => ' ',
            Self::Removed => '-',
            Self::Added => '+',
        }
    }
}

/// The kinds of token that are told apart, in the order of the groups of [`TOKEN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::FromRepr)]
#[strum(serialize_all = "lowercase")]
pub enum Syntax {
    Other,
    Comment,
    Literal,
    Cuda,
    Keyword,
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?x)
        ( //.* | /\*(?s:.*?)\*/ )
      | ( "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])+' | (?-u:\b[0-9][\w.]*) )
      | ( <<< | >>> | (?-u:\b(?: __\w+ | (?:cuda|atomic)[A-Z]\w* | (?:thread|block)Idx | (?:block|grid)Dim )\b) )
      | ( \#[a-z]+ | (?-u:\b(?: auto|bool|break|case|char|class|const|constexpr|continue|dim3|do|double|else|enum
          |extern|false|float|for|if|inline|int|long|namespace|nullptr|return|short|size_t|sizeof|static|struct
          |switch|template|true|typedef|typename|unsigned|using|void|volatile|while )\b) )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

impl Listing {
    /// A whole source file.
    pub fn of(source: &str) -> Self {
        let text = source.lines().map(printable).collect::<Vec<_>>().join("\n");
        let mut lines = vec![Vec::new()];
        for (syntax, token) in tokens(&text) {
            for (index, part) in token.split('\n').enumerate() {
                if index > 0 {
                    lines.push(Vec::new());
                }
                if let (Some(line), false) = (lines.last_mut(), part.is_empty()) {
                    line.push((syntax, part.to_owned()));
                }
            }
        }
        let line = |(number, tokens)| Line { number, change: Change::Kept, tokens, labels: Vec::new() };
        Self { hunks: vec![(1..).zip(lines).map(line).collect()] }
    }

    /// Text that is not source, such as a program's output.
    pub fn plain(text: &str) -> Self {
        let mut listing = Self::of(text);
        listing.hunks.iter_mut().flatten().flat_map(|line| &mut line.tokens).for_each(|token| token.0 = Syntax::Other);
        listing
    }

    /// The lines that turn `old` into `new`, with one line of context.
    pub fn diff(old: &str, new: &str) -> Self {
        let [old_lines, new_lines] = [old, new].map(|source| Self::of(source).hunks.concat());
        let [old, new] = [old, new].map(|source| source.lines().collect::<Vec<_>>());
        let lines = TextDiff::from_slices(&old, &new)
            .iter_all_changes()
            .filter_map(|step| match step.tag() {
                ChangeTag::Equal => old_lines.get(step.old_index()?).cloned(),
                ChangeTag::Delete => {
                    Some(Line { change: Change::Removed, ..old_lines.get(step.old_index()?)?.clone() })
                }
                ChangeTag::Insert => Some(Line { change: Change::Added, ..new_lines.get(step.new_index()?)?.clone() }),
            })
            .collect();
        Self { hunks: vec![lines] }.around(1, |line| line.change != Change::Kept)
    }

    /// Puts on each line what the findings say of it, taking this to be `file`.
    pub fn marked<'a>(mut self, file: &str, findings: impl IntoIterator<Item = &'a Finding>) -> Self {
        for finding in findings {
            for (index, label) in finding.locations.iter().enumerate() {
                let here = |line: &&mut Line| line.number == label.location.line as usize;
                if let Some(line) = self.hunks.iter_mut().flatten().find(here).filter(|_| *label.location.file == *file)
                {
                    let tone = if index == 0 { finding.severity.into() } else { Tone::Notable };
                    line.labels.push((tone, label.label.clone()));
                }
            }
        }
        self
    }

    /// Keeps the wanted lines, and `context` lines on either side. No run starts or ends with an idle blank line.
    pub fn around(self, context: usize, wanted: impl Fn(&Line) -> bool) -> Self {
        let lines = self.hunks.concat();
        let near =
            |index: usize| lines.iter().take(index + context + 1).skip(index.saturating_sub(context)).any(&wanted);
        let flagged: Vec<_> = lines.iter().enumerate().map(|(index, line)| near(index).then_some(line)).collect();
        let hunks = flagged.split(Option::is_none).filter_map(|run| {
            let run: Vec<Line> = run.iter().flatten().copied().cloned().collect();
            let matters =
                |line: &Line| !line.tokens.is_empty() || line.change != Change::Kept || !line.labels.is_empty();
            Some(run[run.iter().position(matters)?..=run.iter().rposition(matters)?].to_vec())
        });
        Self { hunks: hunks.collect() }
    }
}

/// Cuts the whole of `text` into tokens.
fn tokens(text: &str) -> Vec<(Syntax, &str)> {
    let (mut tokens, mut end) = (Vec::new(), 0);
    for groups in TOKEN.captures_iter(text) {
        let found = groups.iter().enumerate().skip(1).find_map(|(group, token)| Syntax::from_repr(group).zip(token));
        if let Some((syntax, token)) = found {
            tokens.extend([(Syntax::Other, &text[end..token.start()]), (syntax, token.as_str())]);
            end = token.end();
        }
    }
    tokens.push((Syntax::Other, &text[end..]));
    tokens
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_is_one_across_lines_and_none_inside_a_string() {
        let lines = Listing::of("/* if\r\nif */ if (x1) \"//\"").hunks.concat();
        let kinds: Vec<_> = lines[1].tokens.iter().filter(|token| token.0 != Syntax::Other).cloned().collect();
        let expected = [(Syntax::Comment, "if */"), (Syntax::Keyword, "if"), (Syntax::Literal, "\"//\"")];
        assert_eq!(kinds, expected.map(|(syntax, text)| (syntax, text.to_owned())));
    }

    #[test]
    fn a_diff_keeps_only_what_is_near_a_change() {
        let diff = Listing::diff("a\nb\nc\n\ne\nf\ng\n", "a\nb\nC\n\ne\nf\ng\nh\n");
        let shape =
            |hunk: &Vec<Line>| hunk.iter().map(|line| format!("{}{}", line.change.sign(), line.number)).collect();
        assert_eq!(diff.hunks.iter().map(shape).collect::<Vec<String>>(), [" 2-3+3", " 7+8"]);
    }
}
