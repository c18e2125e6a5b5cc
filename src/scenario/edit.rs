//! A side of a scenario with other steps or constants than its manifest gives.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use toml::Spanned;

use super::load::{self, MOST_STEPS, QUESTION};
use super::manifest::{Manifest, Mistake, TextPerSide};
use super::print::Program;
use super::{Scenario, play};
use crate::evidence::Location;
use crate::findings::{ElementName, Run, Variant};
use crate::runtime::Device;

/// All of a side that can be changed without a compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// The side whose kernels and build are used.
    pub kernels: Variant,
    /// The steps as C++, each ending in `;`, and perhaps `//` comments.
    pub steps: String,
    /// A constant that is left out keeps its value.
    pub constants: BTreeMap<String, i32>,
}

/// Why an edit cannot be played.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem}")]
pub struct EditError {
    /// The line of [`Edit::steps`], counted from 1. A constant has none.
    pub line: Option<usize>,
    /// Code in it stands between backticks.
    pub problem: String,
}

/// A side, as edited.
#[derive(Clone, Debug)]
pub struct Edited {
    /// Only the side `variant` agrees with its constants and buffers.
    scenario: Scenario,
    variant: Variant,
}

const INDENT: &str = "    ";

impl Scenario {
    /// The edit that leaves a side as it is.
    pub fn unedited(&self, variant: Variant) -> Edit {
        let program = &self.side(variant).program;
        let lines = step_lines(program);
        let steps = program.text.lines().skip(lines.start - 1).take(lines.len());
        let steps = steps.map(|line| line.strip_prefix(INDENT).unwrap_or(line)).collect::<Vec<_>>().join("\n");
        Edit { kernels: variant, steps, constants: self.data.constants.iter().cloned().collect() }
    }

    /// Whether the sides differ in their kernels or in how those are built.
    pub fn has_two_builds(&self) -> bool {
        self.files.kernels.len() > 1 || self.nvcc_flag(Variant::Buggy) != self.nvcc_flag(Variant::Fixed)
    }

    /// Makes the side that `edit` describes.
    pub fn edited(&self, edit: &Edit) -> Result<Edited, EditError> {
        let (variant, written) = (edit.kernels, &self.files.manifest);
        let in_manifest = |mistake: Mistake| {
            let line = written[..mistake.span.start].rfind('\n').map_or(0, |end| end + 1);
            let key = written[line..].split([' ', '=']).next().unwrap_or_default();
            EditError { line: None, problem: format!("these constants do not suit `{key}`: {}", mistake.problem) }
        };
        let mut manifest = Manifest::parse(written).map_err(in_manifest)?;
        for (name, &value) in &edit.constants {
            let unknown = || EditError { line: None, problem: format!("there is no constant called `{name}`") };
            *manifest.constants.get_mut(name.as_str()).ok_or_else(unknown)? = value;
        }
        let data = load::data(&manifest).map_err(in_manifest)?;

        let statements = statements(&edit.steps)?;
        // A step's span holds its line, which comes back with any mistake.
        let step = |(line, text): &(usize, String)| Spanned::new(*line..*line, TextPerSide::Both(text.clone()));
        *manifest.steps.get_mut() = statements.iter().map(step).collect();
        let path = TextPerSide::pick(&manifest.kernels, variant).expect("both sides were loaded");
        let file = Spanned::new(0..0, &self.files.kernels[path.get_ref()]);
        let mut side = load::side(&manifest, &data, variant, file).map_err(|mistake| EditError {
            line: Some(mistake.span.start).filter(|&line| line > 0),
            problem: mistake.problem,
        })?;
        print_as_typed(&mut side.program, &edit.steps, &statements);

        let mut scenario = Self { data, ..self.clone() };
        if scenario.data.constants != self.data.constants || side.program.text != self.buggy.program.text {
            scenario.question = QUESTION.into();
        }
        *(if variant == Variant::Buggy { &mut scenario.buggy } else { &mut scenario.fixed }) = side;
        Ok(Edited { scenario, variant })
    }
}

impl Edited {
    /// The side as a standalone CUDA program, in which the steps stand as they were typed.
    pub fn program(&self) -> &str {
        self.scenario.program(self.variant)
    }

    /// See [`Scenario::scaffolding`].
    pub fn scaffolding(&self) -> &[Range<usize>] {
        self.scenario.scaffolding(self.variant)
    }

    /// The line of [`Self::program`] that the first line of the steps has become.
    pub fn first_step_line(&self) -> usize {
        step_lines(&self.scenario.side(self.variant).program).start
    }

    /// Asks for a prediction: in the scenario's own words, if this is its buggy side unchanged.
    pub fn question(&self) -> &str {
        &self.scenario.question
    }

    /// Plays the side on a device that has just been opened, with no time limit. `why` is as for `--why`.
    pub fn play(&self, device: Box<dyn Device>, why: &[ElementName]) -> Run {
        play::play(&mut play::start(device, &self.scenario, self.variant), &self.scenario, self.variant, why)
    }
}

/// The lines that hold the steps. They lie between the last two runs of scaffolding, after a blank line.
fn step_lines(program: &Program) -> Range<usize> {
    let [.., before, after] = &program.scaffolding[..] else { unreachable!("every program has both") };
    before.end + 1..after.start
}

/// Splits C++ at each `;` outside brackets, and gives the line on which each statement starts.
fn statements(text: &str) -> Result<Vec<(usize, String)>, EditError> {
    let at = |line, problem: &str| Err(EditError { line: Some(line), problem: problem.into() });
    let (mut done, mut open, mut depth) = (Vec::new(), None::<(usize, String)>, 0_usize);
    for (number, line) in (1..).zip(text.lines()) {
        let code = line.split("//").next().unwrap_or_default();
        if line.trim_end().ends_with('\\') {
            return at(number, "take away the `\\`: a step can go on in the next line without it");
        }
        // No step goes on with a name after a closing bracket, except a loop with its body.
        if let Some((start, step)) = &open
            && step.trim_end().ends_with(')')
            && !step.starts_with("for")
            && code.trim_start().starts_with(char::is_alphabetic)
        {
            return at(*start, if depth > 0 { UNCLOSED } else { UNENDED });
        }
        for letter in code.chars().chain([' ']) {
            match (letter, &mut open) {
                (';', Some((start, step))) if depth > 0 && !step.starts_with("for") => return at(*start, UNCLOSED),
                (';', _) if depth == 0 => done.extend(open.take()),
                (_, None) if letter.is_whitespace() => {}
                _ => open.get_or_insert((number, String::new())).1.push(letter),
            }
            depth = depth.saturating_add_signed(isize::from(letter == '(') - isize::from(letter == ')'));
        }
    }
    match (open, done.get(MOST_STEPS)) {
        (_, Some((line, _))) => at(*line, &format!("there can be at most {MOST_STEPS} steps")),
        (Some((line, _)), _) => at(line, if depth > 0 { UNCLOSED } else { UNENDED }),
        (None, None) => Ok(done),
    }
}

const UNCLOSED: &str = "this step has a `(` with no `)`";
const UNENDED: &str = "this step needs a `;` at its end";

/// Puts the typed text in the place of the printed steps, so that findings name the lines that the editor shows.
fn print_as_typed(program: &mut Program, typed: &str, statements: &[(usize, String)]) {
    let lines = step_lines(program);
    let mut text: Vec<_> = program.text.lines().map(String::from).collect();
    text.splice(lines.start - 1..lines.end - 1, typed.lines().map(|line| format!("{INDENT}{line}").trim_end().into()));
    program.text = text.join("\n") + "\n";
    let locate =
        |(line, _): &(usize, _)| Location { file: program.file.clone(), line: (lines.start + line - 1) as u32 };
    program.locations = statements.iter().map(locate).collect();
    if let Some(after) = program.scaffolding.last_mut() {
        after.start = lines.start + typed.lines().count();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::sim;

    fn edited(change: impl FnOnce(&mut Edit)) -> Result<Edited, EditError> {
        let scenario = Scenario::named("wrong-grid-dims").unwrap();
        let mut edit = scenario.unedited(Variant::Buggy);
        change(&mut edit);
        scenario.edited(&edit)
    }

    fn replaced(old: &str, new: &str) -> Result<Edited, EditError> {
        edited(|edit| edit.steps = edit.steps.replacen(old, new, 1))
    }

    #[test]
    fn an_edit_that_changes_nothing_gives_the_same_program() {
        for scenario in Scenario::catalogue().unwrap() {
            for variant in [Variant::Buggy, Variant::Fixed] {
                let same = scenario.edited(&scenario.unedited(variant)).unwrap();
                assert_eq!(same.program(), scenario.program(variant));
                assert_eq!(same.scenario.side(variant).program.locations, scenario.side(variant).program.locations);
            }
        }
    }

    #[test]
    fn findings_name_the_lines_as_they_were_typed() {
        let side = replaced("twice<<<1, 1>>>", "// too few\r\n\r\ntwice<<<1,\n 7>>>").unwrap();
        let run = side.play(sim::open(0), &[]);
        assert_eq!(run.values[0].wrong, 43);
        let lines: Vec<_> = run.diagnosis.findings[0].locations.iter().map(|at| at.location.line as usize).collect();
        assert!(lines.contains(&(side.first_step_line() + 5)), "{lines:?}");
        assert_eq!(side.program().lines().nth(side.first_step_line() + 4), Some("    twice<<<1,"));
    }

    #[test]
    fn a_mistake_is_laid_at_its_line() {
        for (old, new, line, words) in [
            ("twice", "thrice", 4, "`thrice`"),
            ("N);", "N)", 4, "needs a `;`"),
            ("sizeof(out)));", "sizeof(out));", 2, "no `)`"),
            ("d_out));", "d_out))", 8, "needs a `;`"),
            ("N);", "N); // \\", 4, "take away"),
        ] {
            let error = replaced(old, new).unwrap_err();
            assert!(error.line == Some(line) && error.problem.contains(words), "{new}: {error:?}");
        }
    }

    #[test]
    fn constants_resize_the_buffers_within_limits() {
        let with = |name: &str, value| edited(|edit| edit.constants = [(name.into(), value)].into());
        assert_eq!(with("N", 9).unwrap().play(sim::open(0), &[]).values[0].elements, 9);
        assert_eq!(with("N", 9).unwrap().question(), QUESTION);
        assert!(with("N", i32::MAX).unwrap_err().problem.starts_with("these constants do not suit `in`"));
        assert!(with("M", 1).unwrap_err().problem.contains("no constant"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn each_statement_starts_on_its_line(text in r"(for|[a();/ é\n\\]){0,24}") {
            match statements(&text) {
                Ok(found) => for (line, step) in found {
                    prop_assert!(text.lines().nth(line - 1).unwrap().contains(step.split(' ').next().unwrap()));
                },
                Err(error) => prop_assert!(error.line <= Some(text.lines().count())),
            }
        }
    }
}
