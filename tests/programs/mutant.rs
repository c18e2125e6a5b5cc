//! Takes one needed line at a time out of the correct programs.

use std::fs;
use std::path::Path;

use libtest_mimic::Failed;
use pitfalls::findings::Mode;

use crate::judge::{Device, check, shortfall};
use crate::sample::{ROOT, Sample};

const MARKER: &str = "//~ without: ";

/// A correct program, less one barrier, fence, atomic or guard.
pub struct Mutant {
    /// The program's name and the line's number.
    pub name: String,
    text: String,
    mode: Mode,
}

pub fn all(sample: &Sample) -> Vec<Mutant> {
    let Some(program) = sample.name.strip_prefix("pass/") else { return Vec::new() };
    let mutant = |(marked, mode)| {
        let line = |(line, number): (&str, u32)| if number == marked { weaken(line) } else { line.to_owned() };
        let lines: Vec<String> = sample.text.lines().zip(1..).map(line).collect();
        Mutant { name: format!("{program}_{marked}"), text: lines.join("\n"), mode }
    };
    sample.marks(MARKER).into_iter().map(mutant).collect()
}

/// An atomic becomes a plain read and write, a guarded statement loses its guard, and anything else goes.
fn weaken(line: &str) -> String {
    let code = line.split(MARKER).next().unwrap_or(line).trim();
    if code.contains("atomic") {
        return code.replace("atomic", "plain");
    }
    match code.strip_prefix("if (").and_then(after_condition) {
        None | Some("return;" | "continue;") => String::new(),
        Some(statement) => statement.to_owned(),
    }
}

/// What follows the parenthesis that closes an open one.
fn after_condition(code: &str) -> Option<&str> {
    let mut depth = 1;
    let closes = |mark: char| {
        depth += i32::from(mark == '(') - i32::from(mark == ')');
        depth == 0
    };
    code.split_once(closes).map(|(_, statement)| statement.trim())
}

impl Mutant {
    pub fn is_reported(&self, device: Device) -> Result<(), Failed> {
        // The path is the same for every run and device, so that the build is cached.
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mutants");
        let path = folder.join(&self.name).with_extension("cu");
        fs::create_dir_all(&folder)?;
        if fs::read_to_string(&path).ok().as_ref() != Some(&self.text) {
            let draft = tempfile::NamedTempFile::new_in(folder)?;
            fs::write(&draft, &self.text)?;
            draft.persist(&path)?;
        }
        let run = check(&path, device, ["-I", &format!("{ROOT}/pass")])?;
        match run.diagnosis.alarms().next() {
            Some(first) if first.mode == self.mode => Ok(()),
            _ => Err(shortfall(&format!("the first finding on {} is not {}", path.display(), self.mode), &run)),
        }
    }
}
