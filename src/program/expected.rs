//! The output that a program must print.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Error;
use super::capture::KEPT;

/// The bytes of a program's output that are kept whole.
const LARGEST: usize = 2 * KEPT;

/// The most characters that are quoted of a line.
const QUOTED: usize = 60;

/// The text of the file that `--expect` names.
#[derive(Clone, Debug)]
pub struct Expected {
    name: String,
    text: String,
}

impl Expected {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let (name, mut bytes) = (path.display().to_string(), Vec::new());
        match File::open(path).and_then(|file| file.take(LARGEST as u64 + 1).read_to_end(&mut bytes)) {
            Ok(..=LARGEST) => Ok(Self { name, text: String::from_utf8_lossy(&bytes).into() }),
            Ok(_) => Err(Error::Expected(name, format!("it is larger than the limit of {} MiB", LARGEST >> 20))),
            Err(error) => Err(Error::Expected(name, error.kind().to_string())),
        }
    }

    /// The first difference, completing the sentence "the program ...".
    pub fn missed_by(&self, output: &str) -> Option<String> {
        let (printed, wanted) = (lines(output), lines(&self.text));
        let line = (0..printed.len().max(wanted.len())).find(|&line| printed.get(line) != wanted.get(line))?;
        let quoted = |lines: &[&str]| {
            lines.get(line).map_or("nothing".into(), |text| format!("`{}`", console::truncate_str(text, QUOTED, "…")))
        };
        Some(format!("printed {} on line {}, where {} has {}", quoted(&printed), line + 1, self.name, quoted(&wanted)))
    }
}

/// Without what an editor may add or drop unseen.
fn lines(text: &str) -> Vec<&str> {
    text.trim_start_matches('\u{feff}').trim_end().lines().map(str::trim_end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_be_seen_is_compared() {
        let expected = Expected { name: "right.txt".into(), text: "\u{feff}1 2 \r\n3\r\n\r\n".into() };
        assert_eq!(expected.missed_by("1 2\n3"), None);
        assert_eq!(expected.missed_by("1 2\n4\n").unwrap(), "printed `4` on line 2, where right.txt has `3`");
        assert_eq!(expected.missed_by("1 2\n").unwrap(), "printed nothing on line 2, where right.txt has `3`");
        assert_eq!(expected.missed_by("1 2\n3\n4").unwrap(), "printed `4` on line 3, where right.txt has nothing");
    }
}
