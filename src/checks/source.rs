//! Reads the user's own words for a call from its source line. They colour a finding, and never decide one.

use std::sync::Arc;

use regex::Regex;

use crate::evidence::{Launch, Location, Stack};

/// Gives the text of a file that a location names.
pub type Sources = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

/// The source from the start of a call's line to the end of its statement.
pub(super) struct Statement(String);

impl Statement {
    pub fn at(stack: &Stack, sources: &Sources) -> Self {
        const MOST_LINES: usize = 6;
        let read = || {
            let location = stack.first()?;
            let text = sources(&location.file)?;
            let lines: Vec<_> = text.lines().skip(location.line.checked_sub(1)? as usize).take(MOST_LINES).collect();
            let last = lines.iter().position(|line| line.contains(';')).unwrap_or(0);
            Some(lines.get(..=last)?.join(" "))
        };
        Self(read().unwrap_or_default())
    }

    /// Whether the statement is a bare call of `function`, whose result goes nowhere.
    pub fn drops_result_of(&self, function: &str) -> bool {
        self.0.trim_start().starts_with(function)
    }

    /// The place and text of the destination and of the source in a call of `function`, if that is the runtime's or
    /// the driver's. Their forms with more arguments have a pitch or a device after each pointer.
    pub fn ends_of_copy(&self, function: &str) -> [Option<(usize, String)>; 2] {
        let arguments = if function.contains("Mem") { self.arguments(function) } else { Vec::new() };
        [0, if arguments.len() > 5 { 2 } else { 1 }].map(|place| Some((place, arguments.get(place)?.clone())))
    }

    /// The arguments in the first parentheses after `marker`.
    pub fn arguments(&self, marker: &str) -> Vec<String> {
        let Some((_, inside)) = self.0.split_once(marker).and_then(|(_, rest)| rest.split_once('(')) else {
            return Vec::new();
        };
        let (mut arguments, mut start, mut depth) = (Vec::new(), 0, 0);
        for (at, character) in inside.char_indices() {
            match character {
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' if depth > 0 => depth -= 1,
                ',' | ')' if depth == 0 => {
                    arguments.push(inside[start..at].trim().to_owned());
                    start = at + 1;
                    if character == ')' {
                        return arguments;
                    }
                }
                _ => {}
            }
        }
        Vec::new()
    }
}

/// An argument as its launch spells it, or else "argument 2".
pub(super) fn launch_argument(launch: &Launch, position: usize, sources: &Sources) -> String {
    match Statement::at(&launch.stack, sources).arguments(">>>").get(position) {
        Some(text) => format!("`{text}`"),
        None => format!("argument {}", position + 1),
    }
}

/// The lines of a file that look as if they assign to `variable`, or hand out its address.
pub(super) fn assignments(variable: &str, file: &Arc<str>, sources: &Sources) -> impl Iterator<Item = Location> {
    let name = regex::escape(variable);
    let pattern =
        Regex::new(&format!(r"\b{name}(\[[^=]*\]|\.\w+)*\s*[-+*/]?=[^=]|&\s*{name}\b|\bmem(cpy|set)\s*\(\s*{name}\b"));
    let text = sources(file).unwrap_or_default();
    let assigns = |line: &str| {
        !line.contains("__device__")
            && !line.contains("__constant__")
            && pattern.as_ref().is_ok_and(|pattern| pattern.is_match(line))
    };
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .filter(|(_, line)| assigns(line))
        .map(|(line, _)| Location { file: Arc::clone(file), line })
        .collect();
    lines.into_iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_split_at_the_top_level_only() {
        let statement = Statement("CHECK(cudaMemcpy(a + f(1, 2), &b[3], sizeof(int)));".into());
        assert_eq!(statement.arguments("cudaMemcpy"), ["a + f(1, 2)", "&b[3]", "sizeof(int)"]);
        assert!(!statement.drops_result_of("cudaMemcpy"));
        assert!(Statement("k<<<1, 2>>>(a, ".into()).arguments(">>>").is_empty());
    }
}
