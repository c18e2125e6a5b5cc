//! Reads the user's own words for a call from its source line. They colour a finding. Only a
//! mistake in how an argument is spelled rests on them.

use std::sync::Arc;

use regex::Regex;

use crate::evidence::{Location, Stack};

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

/// Whether all that looks like a declaration of `variable`, up to a line, makes it a pointer or a
/// vector. One is not enough: `*a` may be a use of an array.
pub(super) fn is_pointer(variable: &str, here: &Location, sources: &Sources) -> bool {
    let text = sources(&here.file).unwrap_or_default();
    let code: Vec<_> = text.lines().take(here.line as usize).filter_map(|line| line.split("//").next()).collect();
    let pointer = r"[;{}(,]\s*(?:[\w:<>]+\s*)*\*+\s*|\bvector<[^;()]*>\s*&?\s*";
    let pattern = format!(r"(?:(?<pointer>{pointer})|[\w>]\s+){}\s*(?<next>[\[=;,(){{])", regex::escape(variable));
    let declares_pointer = |found: regex::Captures| found.name("pointer").is_some() && &found["next"] != "[";
    let all_pointers =
        |pattern: Regex| pattern.captures_iter(&code.join(" ")).map(declares_pointer).reduce(|a, b| a && b);
    Regex::new(&pattern).ok().and_then(all_pointers).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_is_what_no_declaration_makes_anything_else() {
        let says = |text: &'static str| {
            let sources: Sources = Arc::new(move |_| Some(text.into()));
            is_pointer("a", &Location { file: "main.cu".into(), line: 9 }, &sources)
        };
        assert!(
            says("{ float *b, *a; use(b, a);") && says("void f(const float* a) {") && says("std::vector<int> a(9);")
        );
        assert!(!says("int a[4]; print(1, *a);"));
        assert!(!says("void f(int *a); Pair a;") && !says("{ int *a[4];") && !says("int a[4]; // (int *a)"));
    }

    #[test]
    fn arguments_are_split_at_the_top_level_only() {
        let statement = Statement("CHECK(cudaMemcpy(a + f(1, 2), &b[3], sizeof(int)));".into());
        assert_eq!(statement.arguments("cudaMemcpy"), ["a + f(1, 2)", "&b[3]", "sizeof(int)"]);
        assert!(!statement.drops_result_of("cudaMemcpy"));
        assert!(Statement("k<<<1, 2>>>(a, ".into()).arguments(">>>").is_empty());
    }
}
