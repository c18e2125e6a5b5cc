//! A finding, in the manner of a rustc diagnostic.

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use colored::Colorize;
use textwrap::core::display_width;

use super::{WIDTH, wrapping};
use crate::findings::{Finding, Run, Severity};
use crate::report::page::{is_quotable, quoted_files, remarks};
use crate::report::printable;

pub fn draw(finding: &Finding, run: &Run) -> String {
    render(finding, run, colored::control::SHOULD_COLORIZE.should_colorize())
}

/// Never coloured, for quoting in other formats.
pub fn draw_plain(finding: &Finding, run: &Run) -> String {
    render(finding, run, false)
}

fn render(finding: &Finding, run: &Run, coloured: bool) -> String {
    let (renderer, bar) =
        if coloured { (Renderer::styled(), "|".bright_blue().bold()) } else { (Renderer::plain(), "|".normal()) };
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let fill = |text: &str, taken: usize| textwrap::fill(&printable(text), wrapping(WIDTH - taken));
    let margin = finding.locations.iter().map(|label| label.location.line.to_string().len()).max().unwrap_or(0) + 3;
    let lead = format!("{}[{}]: ", finding.severity, finding.mode);
    let title = level.primary_title(fill(&finding.message, lead.len())).id(finding.mode.to_string());

    let excerpts: Vec<_> =
        quoted_files(finding, run).into_iter().map(|file| Excerpt::new(finding, run, file, WIDTH - margin)).collect();
    let remarks = remarks(finding, run).into_iter();
    let remarks = remarks.map(|(kind, text)| Level::NOTE.with_name(kind).message(fill(&text, margin + kind.len() + 2)));
    let mut text = renderer.render(&[title.elements(excerpts.iter().map(Excerpt::snippet)).elements(remarks)]);

    // The renderer cannot wrap a line, and what was cut from a labelled one may be the mistake itself.
    for line in excerpts.iter().flat_map(|excerpt| &excerpt.lines) {
        if line.rows.len() > 1 && !line.labels.is_empty() {
            text = text.replacen(&line.cut(), &line.rows.join(&format!("\n{}{bar} ", " ".repeat(margin - 2))), 1);
        }
    }
    text
}

/// A file, with a finding's labels on it.
struct Excerpt<'a> {
    file: &'a str,
    lines: Vec<SourceLine>,
    /// The columns that code and labels have.
    room: usize,
}

struct SourceLine {
    /// The line, wrapped; never none.
    rows: Vec<String>,
    labels: Vec<(AnnotationKind, String)>,
}

impl<'a> Excerpt<'a> {
    fn new(finding: &Finding, run: &Run, file: &'a str, room: usize) -> Self {
        let mut lines: Vec<_> = run.sources[file].lines().map(|line| SourceLine::new(line, room)).collect();
        for (index, label) in finding.locations.iter().enumerate() {
            if *label.location.file == *file && is_quotable(label, run) {
                let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                lines[label.location.line as usize - 1].labels.push((kind, printable(&label.label)));
            }
        }
        Self { file, lines, room }
    }

    fn snippet(&self) -> Snippet<'static, Annotation<'static>> {
        let (mut source, mut annotations) = (String::new(), Vec::new());
        for line in &self.lines {
            for (kind, label) in &line.labels {
                annotations.extend(annotate(&line.rows[0], source.len(), *kind, label, self.room));
            }
            source += &(line.cut() + "\n");
        }
        Snippet::source(source).path(printable(self.file)).annotations(annotations)
    }
}

impl SourceLine {
    fn new(line: &str, room: usize) -> Self {
        const DEEPEST: usize = 20;
        let line = printable(line);
        let indent = " ".repeat((line.len() - line.trim_start().len()).min(DEEPEST));
        let (whole, hanging) = (format!("{indent}{}", line.trim()), format!("{indent}    "));
        let rows = match display_width(&whole) <= room {
            true => vec![whole],
            false => {
                let options = wrapping(room - 1).initial_indent(&indent).subsequent_indent(&hanging);
                textwrap::wrap(line.trim(), options).into_iter().map(Into::into).collect()
            }
        };
        Self { rows, labels: Vec::new() }
    }

    /// As much as fits on one row.
    fn cut(&self) -> String {
        self.rows[0].clone() + if self.rows.len() > 1 { "…" } else { "" }
    }
}

/// Underlines a row that starts at byte `start`, and finds a place for its label.
fn annotate(row: &str, start: usize, kind: AnnotationKind, label: &str, room: usize) -> Vec<Annotation<'static>> {
    let indent = row.len() - row.trim_start().len();
    let up_to = |end: usize| kind.span(start + indent..start + end);
    let launch = row.find(">>>").map(|at| at + ">>>".len());
    let call = row.match_indices('(').map(|(at, _)| at).find(|&at| row[..at].contains("cuda"));
    let fits = |&end: &usize| display_width(&row[..end]) + 1 + display_width(label) <= room;
    if let Some(end) = [Some(row.len()), launch, call].into_iter().flatten().find(fits) {
        return vec![up_to(end).label(label.to_owned())];
    }
    // With no room beside the underline, the label hangs from its start, a line at a time.
    let first = indent + row[indent..].chars().next().map_or(0, char::len_utf8);
    let pieces = textwrap::wrap(label, wrapping(room - indent)).into_iter();
    pieces.map(|piece| up_to(first).label(piece.into_owned())).chain([up_to(row.len())]).collect()
}
