//! A finding, in the manner of a rustc diagnostic.

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use textwrap::core::display_width;

use super::{WIDTH, wrapping};
use crate::findings::{Finding, Run, Severity};
use crate::report::page::{is_quotable, quoted_files, remarks};
use crate::report::printable;

pub fn draw(finding: &Finding, run: &Run) -> String {
    let coloured = colored::control::SHOULD_COLORIZE.should_colorize();
    // Prose reads best at 80 columns, but source lines may use all that a wider screen has.
    let screen = console::Term::stdout().size_checked().filter(|_| coloured).map_or(0, |(_, columns)| columns.into());
    render(finding, run, if coloured { Renderer::styled() } else { Renderer::plain() }, WIDTH.max(screen))
}

/// Never coloured, for quoting in other formats.
pub fn draw_plain(finding: &Finding, run: &Run) -> String {
    render(finding, run, Renderer::plain(), WIDTH)
}

fn render(finding: &Finding, run: &Run, renderer: Renderer, width: usize) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let fill = |text: &str, taken: usize| textwrap::fill(&printable(text), wrapping(WIDTH - taken));
    let margin = finding.locations.iter().map(|label| label.location.line.to_string().len()).max().unwrap_or(0) + 3;
    let lead = format!("{}[{}]: ", finding.severity, finding.mode);
    let title = level.primary_title(fill(&finding.message, lead.len())).id(finding.mode.to_string());

    let excerpts = quoted_files(finding, run).into_iter().map(|file| excerpt(finding, run, file, width - margin));
    let remarks = remarks(finding, run).into_iter();
    let remarks = remarks.map(|(kind, text)| Level::NOTE.with_name(kind).message(fill(&text, margin + kind.len() + 2)));
    renderer.term_width(2 * width).render(&[title.elements(excerpts).elements(remarks)])
}

/// A source line that is too long gives up its indentation, and then its end. Were it left to the
/// terminal to wrap, the underline would no longer stand under it.
fn fitted(line: &str, room: usize) -> String {
    let line = printable(line);
    let code = line.trim();
    let indent = (line.len() - line.trim_start().len()).min(room.saturating_sub(display_width(code)));
    format!("{:indent$}{}", "", console::truncate_str(code, room, "…"))
}

/// The lines of `file` that the finding labels, with `room` columns for the code and the labels.
fn excerpt(finding: &Finding, run: &Run, file: &str, room: usize) -> Snippet<'static, Annotation<'static>> {
    let lines: Vec<String> = run.sources[file].lines().map(|line| fitted(line, room)).collect();
    let mut annotations = Vec::new();
    for (index, label) in finding.locations.iter().enumerate() {
        if *label.location.file != *file || !is_quotable(label, run) {
            continue;
        }
        let (before, line) = (&lines[..label.location.line as usize - 1], &lines[label.location.line as usize - 1]);
        let start: usize = before.iter().map(|line| line.len() + 1).sum();
        let code = line.as_str();
        let indent = code.len() - code.trim_start().len();
        let span = start + indent..start + code.len();
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let text = printable(&label.label);
        if display_width(code) + 1 + display_width(&text) <= room {
            annotations.push(kind.span(span).label(text));
        } else {
            // With no room beside the underline, the label hangs from its start, a line at a time.
            let first = span.start..span.start + code[indent..].chars().next().map_or(0, char::len_utf8);
            let pieces = textwrap::wrap(&text, wrapping(room.saturating_sub(indent).max(room / 2)));
            annotations.extend(pieces.iter().map(|piece| kind.span(first.clone()).label(piece.to_string())));
            annotations.push(kind.span(span));
        }
    }
    Snippet::source(lines.join("\n") + "\n").path(printable(file)).annotations(annotations)
}
