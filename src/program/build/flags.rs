//! The user's flags for nvcc: which words are such flags, and which of them cannot be passed on.

use std::fs;
use std::path::PathBuf;

use crate::toolkit::Toolkit;

/// What becomes of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Passed,
    /// It decides the kind of output or of debugging information, or the runtime, which are ours to choose.
    Dropped,
    Architecture,
    Include,
    Library,
    LibraryFolder,
    Relocatable,
    Language,
}

/// nvcc's flags that take a value: the short name, the long name and the role.
const VALUED: &[(&str, &str, Role)] = &[
    ("-I", "--include-path", Role::Include),
    // A header in a system folder would be left out of the dependencies.
    ("-isystem", "--system-include", Role::Include),
    ("-D", "--define-macro", Role::Passed),
    ("-U", "--undefine-macro", Role::Passed),
    ("-l", "--library", Role::Library),
    ("-L", "--library-path", Role::LibraryFolder),
    ("-O", "--optimize", Role::Passed),
    ("-x", "--x", Role::Language),
    ("-arch", "--gpu-architecture", Role::Architecture),
    ("-code", "--gpu-code", Role::Architecture),
    ("-gencode", "--generate-code", Role::Architecture),
    ("-rdc", "--relocatable-device-code", Role::Relocatable),
    ("-std", "--std", Role::Passed),
    ("-include", "--pre-include", Role::Passed),
    ("-ccbin", "--compiler-bindir", Role::Passed),
    ("-maxrregcount", "--maxrregcount", Role::Passed),
    ("-default-stream", "--default-stream", Role::Passed),
    ("-diag-suppress", "--diag-suppress", Role::Passed),
    ("-fmad", "--fmad", Role::Passed),
    ("-ftz", "--ftz", Role::Passed),
    ("-prec-div", "--prec-div", Role::Passed),
    ("-prec-sqrt", "--prec-sqrt", Role::Passed),
    ("-Werror", "--Werror", Role::Passed),
    ("-Xcompiler", "--compiler-options", Role::Passed),
    ("-Xlinker", "--linker-options", Role::Passed),
    ("-Xptxas", "--ptxas-options", Role::Passed),
    ("-Xcudafe", "--cudafe-options", Role::Passed),
    ("-Xfatbin", "--fatbin-options", Role::Dropped),
    ("-compress-mode", "--compress-mode", Role::Dropped),
    ("-cudart", "--cudart", Role::Dropped),
    ("-o", "--output-file", Role::Dropped),
];

/// nvcc's flags that take none.
const SWITCHES: &[(&str, &str, Role)] = &[
    ("-use_fast_math", "--use_fast_math", Role::Passed),
    ("-extended-lambda", "--extended-lambda", Role::Passed),
    ("-expt-extended-lambda", "--expt-extended-lambda", Role::Passed),
    ("-expt-relaxed-constexpr", "--expt-relaxed-constexpr", Role::Passed),
    ("-allow-unsupported-compiler", "--allow-unsupported-compiler", Role::Passed),
    ("-w", "--disable-warnings", Role::Passed),
    ("-dc", "--device-c", Role::Relocatable),
    ("-g", "--debug", Role::Dropped),
    ("-G", "--device-debug", Role::Dropped),
    ("-lineinfo", "--generate-line-info", Role::Dropped),
    ("-dlto", "--dlink-time-opt", Role::Dropped),
    ("-c", "--compile", Role::Dropped),
    ("-run", "--run", Role::Dropped),
];

/// The libraries whose functions this executable provides, or finds when the program starts.
const PROVIDED: [&str; 4] = ["cudart", "cudart_static", "cudadevrt", "cuda"];

/// The flag in `table` that `word` begins, and the value that is joined to it.
fn look_up<'w>(table: &[(&'static str, &str, Role)], word: &'w str) -> Option<(&'static str, Role, Option<&'w str>)> {
    let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    let (short, _, role) = table.iter().find(|(short, long, _)| name == *short || name == *long)?;
    Some((short, *role, value))
}

/// How many words make up the nvcc flag that starts with `word`, if it is a known one.
pub fn length(word: &str) -> Option<usize> {
    match look_up(VALUED, word) {
        Some((_, _, None)) => Some(2),
        Some(_) => Some(1),
        None => look_up(SWITCHES, word).map(|_| 1),
    }
}

/// The user's flags, as they are to be given to nvcc.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Flags {
    /// For every step.
    pub common: Vec<String>,
    /// For the link, without their `-l`.
    pub libraries: Vec<String>,
    /// The user's, and then the toolkit's.
    pub library_folders: Vec<PathBuf>,
    pub relocatable: bool,
    /// Whether `-x cu` makes CUDA of every source.
    pub all_cuda: bool,
}

impl Flags {
    pub fn new(words: &[String], toolkit: &Toolkit) -> Self {
        let (mut flags, mut has_architecture) = (Self::default(), false);
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let valued = look_up(VALUED, word).map(|(name, role, value)| (name, role, value.or_else(|| words.next())));
            let joined = || {
                let (letter, value) =
                    word.split_at_checked(2).filter(|(letter, _)| ["-I", "-l", "-L"].contains(letter))?;
                look_up(VALUED, letter).map(|(name, role, _)| (name, role, Some(value)))
            };
            let (name, role, value) =
                valued.or_else(|| look_up(SWITCHES, word)).or_else(joined).unwrap_or((word, Role::Passed, None));
            has_architecture |= role == Role::Architecture;
            let values = value.into_iter().flat_map(|value| value.split(','));
            match role {
                Role::Passed | Role::Architecture => {
                    flags.common.extend([name].into_iter().chain(value).map(Into::into))
                }
                Role::Include => flags.common.extend(value.map(|folder| format!("-I{folder}"))),
                Role::Library => flags.libraries.extend(values.filter(|name| !PROVIDED.contains(name)).map(Into::into)),
                Role::LibraryFolder => flags.library_folders.extend(values.flat_map(std::path::absolute)),
                Role::Relocatable => flags.relocatable = value != Some("false"),
                Role::Language => flags.all_cuda = value == Some("cu"),
                Role::Dropped => {}
            }
        }
        if !has_architecture {
            // The default of CUDA 13, and the oldest that is supported.
            flags.common.push("-arch=sm_75".into());
        }
        flags.library_folders.extend(toolkit.library_folders());
        flags
    }

    /// The static libraries that the link may copy code from.
    pub fn archives(&self) -> Vec<PathBuf> {
        let in_each_folder = |name| self.library_folders.iter().map(move |folder| folder.join(format!("lib{name}.a")));
        self.libraries.iter().flat_map(in_each_folder).filter(|path| path.exists()).collect()
    }

    /// The flags for the link alone.
    pub fn for_link(&self) -> Vec<String> {
        let folders = self.library_folders.iter().map(|folder| format!("-L{}", folder.display()));
        folders.chain(self.libraries.iter().map(|name| format!("-l{}", self.spelling(name)))).collect()
    }

    /// NVIDIA's wheels hold `libcurand.so.10` but no `libcurand.so`, so it must be named in full.
    fn spelling(&self, library: &str) -> String {
        let plain = format!("lib{library}.so");
        let files = self.library_folders.iter().flat_map(fs::read_dir).flatten().flatten();
        let shortest =
            files.flat_map(|file| file.file_name().into_string()).filter(|file| file.starts_with(&plain)).min();
        shortest.filter(|file| *file != plain).map_or(library.into(), |file| format!(":{file}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> Flags {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        Flags::new(&words, &Toolkit { nvcc: "/nowhere/bin/nvcc".into() })
    }

    #[test]
    fn what_would_change_the_kind_of_build_is_dropped() {
        let flags = flags("-G -o a.out -O2 -lineinfo --cudart=shared -lcudart -lm -l z,cuda -Xcompiler -g");
        assert_eq!(flags.common, ["-O2", "-Xcompiler", "-g", "-arch=sm_75"]);
        assert_eq!(flags.libraries, ["m", "z"]);
    }

    #[test]
    fn the_users_architecture_stands_alone() {
        assert_eq!(flags("-gencode=arch=compute_80,code=sm_80").common, ["-gencode", "arch=compute_80,code=sm_80"]);
    }

    #[test]
    fn a_value_may_be_joined_or_follow() {
        assert_eq!(flags("-Ia -I b --include-path=c -DN=1 -arch sm_80").common[..4], ["-Ia", "-Ib", "-Ic", "-DN=1"]);
        assert!(flags("-rdc true").relocatable && !flags("-rdc=false").relocatable);
        assert_eq!(["-arch", "-arch=sm_80", "-G", "--timeout"].map(length), [Some(2), Some(1), Some(1), None]);
    }
}
