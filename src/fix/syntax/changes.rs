//! Edits to a piece of syntax, laid out like the text around it.

use super::tree::Node;
use crate::fix::source::Edit;

impl<'a> Node<'a> {
    pub fn replace(self, text: impl Into<String>) -> Edit {
        Edit { file: self.file, range: self.range(), text: text.into() }
    }

    pub fn prefix(self, text: impl Into<String>) -> Edit {
        Edit { range: self.start()..self.start(), ..self.replace(text) }
    }

    pub fn suffix(self, text: impl Into<String>) -> Edit {
        Edit { range: self.end()..self.end(), ..self.replace(text) }
    }

    pub fn exchange(self, other: Self) -> Vec<Edit> {
        vec![self.replace(other.text()), other.replace(self.text())]
    }

    /// What stands before this node on its line.
    fn lead(self) -> &'a str {
        self.source()[..self.start()].rsplit('\n').next().unwrap_or_default()
    }

    /// What stands after this node on its line, with the line's ending.
    fn rest(self) -> &'a str {
        self.source()[self.end()..].split_inclusive('\n').next().unwrap_or_default()
    }

    fn indentation(self) -> &'a str {
        let lead = self.lead();
        &lead[..lead.len() - lead.trim_start().len()]
    }

    fn starts_its_line(self) -> bool {
        self.lead().trim().is_empty()
    }

    /// Whether nothing but a comment follows.
    fn ends_its_line(self) -> bool {
        self.rest().trim().is_empty() || self.rest().trim_start().starts_with("//")
    }

    /// What sets this statement apart from one that is put beside it.
    pub fn separator(self) -> String {
        if self.starts_its_line() { format!("\n{}", self.indentation()) } else { " ".into() }
    }

    /// Puts statements before and after this one, adding braces if it is the lone body of a loop or an `if`.
    pub fn surround(self, before: &[&str], after: &[&str]) -> Vec<Edit> {
        let separator = self.separator();
        let before: String = before.iter().map(|text| format!("{text}{separator}")).collect();
        let after: String = after.iter().map(|text| format!("{separator}{text}")).collect();
        let has_own_line = self.starts_its_line() && self.ends_its_line();
        let end = self.end() + if has_own_line { self.rest().trim_end_matches(['\r', '\n']).len() } else { 0 };
        let at = |position: usize, text: String| Edit { file: self.file, range: position..position, text };
        match self.parent().filter(|parent| !parent.is("compound_statement")) {
            None => vec![self.prefix(before), at(end, after)],
            Some(owner) => {
                let head = &self.source()[..self.start()].trim_end();
                match has_own_line && !head.rsplit('\n').next().is_some_and(|line| line.contains("//")) {
                    true => vec![
                        at(head.len(), " {".into()),
                        self.prefix(before),
                        at(end, format!("{after}\n{}}}", owner.indentation())),
                    ],
                    false => vec![self.prefix(format!("{{ {before}")), self.suffix(format!("{after} }}"))],
                }
            }
        }
    }

    pub fn insert_before(self, statement: &str) -> Vec<Edit> {
        self.surround(&[statement], &[])
    }

    pub fn insert_after(self, statement: &str) -> Vec<Edit> {
        self.surround(&[], &[statement])
    }

    /// Takes this statement out, with its line if it has one to itself.
    pub fn remove(self) -> Edit {
        if !self.parent().is_some_and(|parent| parent.is("compound_statement")) {
            return self.replace("{}");
        }
        let range = match self.starts_its_line() && self.rest().trim().is_empty() {
            true => self.start() - self.lead().len()..self.end() + self.rest().len(),
            false => self.start()..self.end() + self.rest().len() - self.rest().trim_start_matches(' ').len(),
        };
        Edit { file: self.file, range, text: String::new() }
    }

    /// A runtime `call` as a statement, inside the macro that checks such calls in this node's function.
    pub fn checked(self, call: &str) -> String {
        let checker = |call: Self| {
            let outer = call.parent()?.parent()?;
            (outer.arguments().len() == 1 && outer.parent()?.is("expression_statement")).then_some(outer.callee()?)
        };
        match self.function().and_then(|function| function.calls("cudaM").find_map(checker)) {
            Some(checker) => format!("{checker}({call});"),
            None => format!("{call};"),
        }
    }
}
