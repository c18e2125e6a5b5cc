//! Which headers a source names, and where the preprocessor looks for them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{fs, io};

use regex::bytes::{Captures, Regex};

/// The variables that add to the preprocessor's search path.
pub const PATH_VARIABLES: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];

/// What the preprocessor did with one source.
pub struct Preprocessing {
    /// The words of nvcc's command.
    pub flags: Vec<String>,
    /// The folder in which it ran.
    pub here: PathBuf,
    /// The source and all of its headers.
    pub files: Vec<PathBuf>,
    /// The search path, with the folders that do not exist.
    pub folders: Vec<PathBuf>,
    /// The host compiler's own executables.
    pub programs: Vec<PathBuf>,
}

impl Preprocessing {
    /// `nvcc` has the source and all of its flags.
    pub fn ask(nvcc: &mut Command) -> io::Result<Self> {
        let here = nvcc.get_current_dir().unwrap_or(Path::new(".")).to_owned();
        let flags = nvcc.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
        let done = nvcc.args(["-M", "-Xcompiler=-v"]).env("LC_ALL", "C").output()?;
        let [rule, log] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let (mut folders, mut programs, mut listing) = (BTreeSet::new(), BTreeSet::new(), false);
        for line in log.lines() {
            match line.strip_prefix(' ') {
                Some(folder) if listing => _ = folders.insert(folder),
                Some(command) => programs.extend(shlex::Shlex::new(command).next()),
                None => {
                    listing = line.ends_with("search starts here:");
                    let missing = line.strip_prefix("ignoring nonexistent directory \"");
                    folders.extend(missing.and_then(|folder| folder.strip_suffix('"')));
                }
            }
        }
        if !done.status.success() || folders.is_empty() {
            return Err(io::Error::other("the preprocessor does not say where it looks"));
        }
        Ok(Self {
            files: prerequisites(&rule).map(|file| here.join(file)).collect(),
            folders: folders.into_iter().map(|folder| here.join(folder)).collect(),
            programs: programs.into_iter().map(PathBuf::from).filter(|program| program.is_file()).collect(),
            here,
            flags,
        })
    }
}

/// A file that was included.
#[derive(Debug, PartialEq)]
pub struct Header {
    pub path: String,
    pub is_systems: bool,
}

/// The headers that the line markers of a preprocessed source name.
pub fn entered(preprocessed: &[u8]) -> Vec<Header> {
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)\n# 1 "([^<\n].*)" 1( 3)?"#).expect("it is a pattern"));
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\\(?:([0-3][0-7]{2})|(.))").expect("it is a pattern"));
    let unescape = |escape: &Captures| match escape.get(1) {
        Some(octal) => vec![octal.as_bytes().iter().fold(0, |byte, digit| byte << 3 | (digit - b'0'))],
        None => escape[2].to_vec(),
    };
    let header = |marker: Captures| Header {
        path: String::from_utf8_lossy(&ESCAPE.replace_all(&marker[1], unescape)).into_owned(),
        is_systems: marker.get(2).is_some(),
    };
    MARKER.captures_iter(preprocessed).map(header).collect()
}

/// The files in a make rule as nvcc writes it: one to a line, with only spaces escaped.
pub fn prerequisites(rule: &str) -> impl Iterator<Item = String> {
    let files = rule.split_once(" : ").map_or("", |(_, files)| files).lines();
    files.map(|line| line.trim_end_matches('\\').trim().replace("\\ ", " ")).filter(|file| !file.is_empty())
}

/// Every name that a source may look for as a header: in `#include`, in `__has_include`, or through a macro.
pub(super) fn named_in(source: &[u8]) -> Vec<PathBuf> {
    static DIRECTIVE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)#[ \t]*(?:include|import|embed|if|elif|define)(?:\\\r?\n|[^\n])*")
            .expect("the pattern is valid")
    });
    DIRECTIVE.find_iter(source).flat_map(|directive| quoted(directive.as_bytes())).collect()
}

/// What stands between double quotes or angle brackets.
pub(super) fn quoted(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)"[^"\n]+"|<[^<>"\s][^<>"\n]*>"#).expect("the pattern is valid"));
    NAME.find_iter(text)
        .map(|name| String::from_utf8_lossy(&text[name.start() + 1..name.end() - 1]).into_owned().into())
}

/// The `sources`, and every file that they may include from beside them or from `folders`. It takes no
/// compiler, so it also serves a program that does not compile.
pub fn reachable(sources: impl IntoIterator<Item = PathBuf>, folders: &[PathBuf]) -> Vec<PathBuf> {
    let (mut waiting, mut seen) = (Vec::from_iter(sources), BTreeSet::new());
    while let Some(file) = waiting.pop() {
        if file.is_file() && file.canonicalize().is_ok_and(|real| seen.insert(real)) {
            for name in named_in(&fs::read(&file).unwrap_or_default()) {
                waiting.extend(folders.iter().map(|folder| folder.join(&name)).chain([file.with_file_name(&name)]));
            }
        }
    }
    seen.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_directives_name_headers() {
        let source = "#include <a/b.h>\n # if A < 2 && \\\r\n __has_include(\"c d.h\")\n#define E <e>\nputs(\"f\");";
        assert_eq!(named_in(source.as_bytes()), ["a/b.h", "c d.h", "e"].map(PathBuf::from));
    }

    #[test]
    fn only_the_markers_that_enter_a_file_name_headers() {
        let text = "# 0 \"a.cu\"\n# 1 \"<built-in>\" 1\n# 1 \"a.cu\"\n# 1 \"/s.h\" 1 3 4\n# 2 \"a.cu\" 2\n# 1 \"\\303\\251 \\\".h\" 1\n";
        let header = |path: &str, is_systems| Header { path: path.into(), is_systems };
        assert_eq!(entered(text.as_bytes()), [header("/s.h", true), header("é \".h", false)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_header_is_found_among_any_bytes(before: Vec<u8>, after: Vec<u8>, name in "[a-zé][a-zé /.]{0,9}") {
            let source = [&before, format!("\n\n#include \"{name}\"").as_bytes(), &after].concat();
            prop_assert!(named_in(&source).contains(&name.into()));
        }

        #[test]
        fn a_marker_is_found_among_any_text(before in r#"(\n# 1 "|" 1|[\\0-9é ])*"#, path in "[a-zé][a-zé /.]{0,9}") {
            let found = entered(format!("{before}\n# 1 \"{path}\" 1\n").as_bytes());
            prop_assert_eq!(found.last(), Some(&Header { path, is_systems: false }));
        }
    }
}
