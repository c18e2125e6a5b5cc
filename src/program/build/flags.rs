//! The user's flags for nvcc: which words are such flags, and which of them cannot be passed on.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::{env, fs};

use super::Failure;
use crate::program::source::source_text;
use crate::toolkit::headers;

/// The variables whose words nvcc puts before and after its command line. We do that in its place.
pub(super) const VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The newest architecture that CUDA 12.0 builds for.
const NEWEST_IN_EVERY_TOOLKIT: u32 = 90;

/// More files of options than this are taken to name one another in a circle.
const MOST_OPTIONS_FILES: usize = 100;

/// What becomes of a flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Passed,
    /// It decides the kind of output or of debugging information, or the runtime, which are ours to choose.
    Dropped,
    Architecture,
    Macro,
    Include,
    Library,
    LibraryFolder,
    Relocatable,
    Language,
    OptionsFile,
}

/// nvcc's flags that take a value: the short name, the long name and the role.
const VALUED: &[(&str, &str, Role)] = &[
    ("-I", "--include-path", Role::Include),
    // A header in a system folder would not count as the user's.
    ("-isystem", "--system-include", Role::Include),
    ("-D", "--define-macro", Role::Macro),
    ("-U", "--undefine-macro", Role::Macro),
    ("-l", "--library", Role::Library),
    ("-L", "--library-path", Role::LibraryFolder),
    ("-O", "--optimize", Role::Passed),
    ("-x", "--x", Role::Language),
    ("-arch", "--gpu-architecture", Role::Architecture),
    ("-code", "--gpu-code", Role::Architecture),
    ("-gencode", "--generate-code", Role::Architecture),
    ("-rdc", "--relocatable-device-code", Role::Relocatable),
    ("-optf", "--options-file", Role::OptionsFile),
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

/// The same for NVIDIA's other libraries, which need not be installed. NVTX is all in its headers.
const OPTIONAL: [&str; 8] =
    ["cublas", "cublasLt", "cufft", "curand", "cusparse", "culibos", "nvToolsExt", "nvtx3interop"];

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
    /// `-D` and `-U`, in their order.
    pub macros: Vec<String>,
    /// For the link, without their `-l`.
    pub libraries: Vec<String>,
    /// The user's, and then the toolkit's.
    pub library_folders: Vec<PathBuf>,
    pub relocatable: bool,
    /// Whether `-x cu` makes CUDA of every source.
    pub all_cuda: bool,
    /// The files from which some of these flags came.
    pub options_files: Vec<PathBuf>,
}

impl Flags {
    /// `toolkit_folders` hold the toolkit's libraries, and `device` is the architecture that will run the program.
    pub fn new(typed: &[String], toolkit_folders: &[PathBuf], device: u32) -> Result<Self, Failure> {
        let (mut flags, mut has_architecture) = (Self::default(), false);
        let [before, after] = VARIABLES.map(|name| split(name, &env::var(name).unwrap_or_default()));
        let mut words: VecDeque<_> = [before?, typed.into(), after?].concat().into();
        while let Some(word) = words.pop_front() {
            let next = (length(&word) == Some(2)).then(|| words.pop_front()).flatten();
            let word = word.as_str();
            let valued = look_up(VALUED, word).map(|(name, role, value)| (name, role, value.or(next.as_deref())));
            let joined = || {
                let (letter, value) =
                    word.split_at_checked(2).filter(|(letter, _)| ["-I", "-D", "-U", "-l", "-L"].contains(letter))?;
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
                Role::Macro => flags.macros.extend([name].into_iter().chain(value).map(Into::into)),
                Role::Include => flags.common.extend(value.map(|folder| format!("-I{folder}"))),
                Role::Library => flags.libraries.extend(values.filter(|name| !PROVIDED.contains(name)).map(Into::into)),
                Role::LibraryFolder => flags.library_folders.extend(values.flat_map(std::path::absolute)),
                Role::Relocatable => flags.relocatable = value != Some("false"),
                Role::Language => flags.all_cuda = value == Some("cu"),
                Role::OptionsFile => {
                    for file in values.rev() {
                        words = flags.read_options(file)?.into_iter().chain(words).collect();
                    }
                }
                Role::Dropped => {}
            }
        }
        if !has_architecture {
            // PTX as CUDA 13 makes by default, for the oldest GPU that is supported. The machine code is
            // the device's, since it shows how many registers a kernel takes there.
            let code = format!("arch=compute_75,code=[compute_75,sm_{}]", device.clamp(75, NEWEST_IN_EVERY_TOOLKIT));
            flags.common.extend(["-gencode".into(), code]);
        }
        flags.library_folders.extend_from_slice(toolkit_folders);
        // A static library that is there is linked, since it may have functions that the shared one lacks.
        let is_archive =
            |name: &str| flags.library_folders.iter().any(|folder| folder.join(format!("lib{name}.a")).exists());
        flags.libraries.retain(|name| !OPTIONAL.contains(&name.trim_end_matches("_static")) || is_archive(name));
        Ok(flags)
    }

    fn read_options(&mut self, file: &str) -> Result<Vec<String>, Failure> {
        self.options_files.push(file.into());
        if self.options_files.len() > MOST_OPTIONS_FILES {
            return Err(Failure::new(format!("the options file {file} names itself")));
        }
        split(file, &source_text(file).ok_or_else(|| Failure::new(format!("the options file {file} cannot be read")))?)
    }

    /// The parts of the flags that are passed on, with each `@file` of the host's tools followed by its own.
    fn parts(&self) -> Vec<String> {
        let parts_of = |word: &str| -> Vec<String> {
            let parts = word.split([',', '=']).flat_map(|part| [part].into_iter().chain(part.split_whitespace()));
            parts.map(String::from).collect()
        };
        let mut parts: Vec<_> = self.common.iter().flat_map(|word| parts_of(word)).collect();
        let mut next = 0;
        while let Some(part) = parts.get(next) {
            let text = part.strip_prefix('@').filter(|_| !parts[..next].contains(part)).and_then(source_text);
            parts.extend(text.and_then(|text| shlex::split(&text)).iter().flatten().flat_map(|word| parts_of(word)));
            next += 1;
        }
        parts
    }

    /// The limit that `-maxrregcount` sets, whether it is given to nvcc or to ptxas.
    pub fn most_registers(&self) -> Option<u32> {
        let parts = self.parts();
        parts.windows(2).rfind(|pair| pair[0].trim_start_matches('-') == "maxrregcount")?[1].parse().ok()
    }

    /// Whether they say how many threads to compile with.
    pub fn splits_compilation(&self) -> bool {
        self.parts().iter().any(|part| part.ends_with("-split-compile"))
    }

    /// Whether a warning that we turned on could fail the build.
    pub fn has_fatal_warnings(&self) -> bool {
        self.parts().iter().any(|part| part == "-Werror")
    }

    /// The files that flags name for nvcc's tools: headers to start with, `@file`, linker scripts.
    pub fn named_files(&self) -> Vec<PathBuf> {
        let files = self.parts().into_iter().map(|part| PathBuf::from(part.trim_start_matches('@')));
        files.filter(|file| file.is_file()).collect()
    }

    /// The user's own folders of headers.
    pub fn include_folders(&self) -> Vec<PathBuf> {
        let named = self.parts().into_iter().map(|part| PathBuf::from(part.strip_prefix("-I").unwrap_or(&part)));
        named.chain(headers::PATH_VARIABLES.into_iter().flat_map(folders_in)).filter(|path| path.is_dir()).collect()
    }

    /// The files that `-l` may stand for, outside the system's folders.
    pub fn library_files(&self) -> Vec<PathBuf> {
        let names = self.libraries.iter().flat_map(|name| match name.strip_prefix(':') {
            Some(file) => vec![file.into()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        });
        let folders = [self.library_folders.clone(), folders_in("LIBRARY_PATH")].concat();
        names.flat_map(|name| folders.iter().map(move |folder| folder.join(&name))).collect()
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

/// The words of a text, which `origin` names.
fn split(origin: &str, text: &str) -> Result<Vec<String>, Failure> {
    shlex::split(text).ok_or_else(|| Failure::new(format!("{origin} has a quotation mark that is not closed")))
}

fn folders_in(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|list| env::split_paths(&list).collect()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(line: &str) -> Flags {
        let words: Vec<_> = line.split(' ').map(String::from).collect();
        Flags::new(&words, &[], 86).unwrap()
    }

    #[test]
    fn what_would_change_the_kind_of_build_is_dropped() {
        let flags = flags("-G -o a.out -O2 -lineinfo --cudart=shared -lcudart -lm -l z,cuda -Xcompiler -g");
        assert_eq!(flags.common, ["-O2", "-Xcompiler", "-g", "-gencode", "arch=compute_75,code=[compute_75,sm_86]"]);
        assert_eq!(flags.libraries, ["m", "z"]);
    }

    #[test]
    fn the_users_architecture_stands_alone() {
        assert_eq!(flags("-gencode=arch=compute_80,code=sm_80").common, ["-gencode", "arch=compute_80,code=sm_80"]);
    }

    #[test]
    fn a_limit_on_registers_is_found_however_it_is_given() {
        for line in
            ["-maxrregcount=40", "--maxrregcount 40", "-Xptxas -v,--maxrregcount=40", "-Xptxas=-maxrregcount=40"]
        {
            assert_eq!(flags(line).most_registers(), Some(40), "{line}");
        }
    }

    #[test]
    fn a_value_may_be_joined_or_follow() {
        assert_eq!(flags("-Ia -I b --include-path=c -DN=1 -arch sm_80").common[..3], ["-Ia", "-Ib", "-Ic"]);
        assert_eq!(flags("-DN=1 -U M").macros, ["-D", "N=1", "-U", "M"]);
        assert!(flags("-rdc true").relocatable && !flags("-rdc=false").relocatable);
        assert_eq!(["-arch", "-arch=sm_80", "-G", "--timeout"].map(length), [Some(2), Some(1), Some(1), None]);
    }

    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_flags_are_sorted_or_refused(
            line in r"((-[IDlLxO]|-arch|-rdc|-optf|-Xptxas|--maxrregcount|-Werror|-G|[-=,@:é'4]) ?){0,10}",
        ) {
            let words: Vec<_> = line.split(' ').map(String::from).collect();
            match Flags::new(&words, &[], 86) {
                Ok(flags) => {
                    proptest::prop_assert!(flags.most_registers().is_none() || line.contains("maxrregcount"));
                    proptest::prop_assert_eq!(flags.for_link().len(), flags.libraries.len() + flags.library_folders.len());
                    proptest::prop_assert!(flags.named_files().is_empty());
                }
                Err(failure) => proptest::prop_assert!(failure.summary.contains("options file")),
            }
        }
    }
}
