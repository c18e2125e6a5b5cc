//! The steps that nvcc takes to compile one source, as `--dryrun` lists them.
//!
//! nvcc reads a source once for the host and then once for each architecture. Doing that side by side saves a quarter of
//! the build. All that the readings share is the *module id*, which makes names unique to their file.

use std::num::NonZero;
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, io, thread};

use crate::toolkit::headers::{self, Header};

/// Has a step make up the module id, where the others read it.
const MAKES_ID: &str = " --gen_module_id_file";

/// One command for the shell.
struct Step {
    line: String,
    words: Vec<String>,
}

impl Step {
    fn after(&self, flag: &str) -> Option<&String> {
        self.words.iter().skip_while(|word| *word != flag).nth(1)
    }

    fn runs(&self, program: &str) -> bool {
        Path::new(&self.words[0]).ends_with(program)
    }

    fn preprocesses(&self) -> bool {
        self.words.iter().any(|word| word == "-E")
    }

    /// Only the steps that are known to read nothing else can start once their inputs are there.
    fn needs(&self, earlier: &Self) -> bool {
        let names_inputs = self.preprocesses() || ["cudafe++", "cicc", "ptxas"].iter().any(|name| self.runs(name));
        !names_inputs || earlier.after("-o").is_some_and(|output| self.words.contains(output))
    }
}

/// What `nvcc --dryrun` has printed.
#[derive(Default)]
pub(super) struct Steps {
    variables: Vec<(String, String)>,
    steps: Vec<Step>,
    /// What nvcc itself has to say.
    remarks: String,
    /// Whether some step is not one for the shell, or has lost bytes that are not UTF-8.
    is_partial: bool,
}

impl Steps {
    pub fn parse(listing: &str) -> Self {
        let mut this = Self { is_partial: listing.contains(char::REPLACEMENT_CHARACTER), ..Self::default() };
        for line in listing.lines() {
            let Some(line) = line.strip_prefix("#$ ") else {
                this.remarks += &format!("{line}\n");
                continue;
            };
            let is_name = |name: &str| name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
            match (line.split_once('=').filter(|(name, _)| !name.is_empty() && is_name(name)), shlex::split(line)) {
                (Some((name, value)), _) => this.variables.push((name.into(), value.into())),
                // The whole folder is removed in the end.
                _ if line.starts_with("rm ") => {}
                (_, Some(words)) if words.first().is_some_and(|program| !program.starts_with('-')) => {
                    this.steps.push(Step { line: line.into(), words });
                }
                _ => this.is_partial = true,
            }
        }
        this
    }

    /// The virtual architectures, such as `compute_90a`, whose PTX is made but not kept.
    pub fn discarded_ptx(&self) -> Vec<String> {
        let is_kept = |file: &str| self.steps.iter().any(|step| step.runs("fatbinary") && step.line.contains(file));
        let discarded = self.steps.iter().filter_map(|step| {
            let (architecture, file) = (step.after("-arch")?, step.after("-o")?);
            (file.ends_with(".ptx") && !is_kept(file)).then(|| architecture.clone())
        });
        discarded.collect()
    }

    /// Whether they are all that running this `nvcc` would do. A script that wraps the real one may do more.
    pub fn can_stand_for(&self, nvcc: &Path) -> bool {
        let folder = self.variables.iter().find(|(name, _)| name == "_HERE_").map(|(_, folder)| Path::new(folder));
        let is_real = |folder: &Path| same_file::is_same_file(folder.join("nvcc"), nvcc).unwrap_or(false);
        !self.is_partial && self.id_file().is_some() && folder.is_some_and(is_real)
    }

    fn id_file(&self) -> Option<&String> {
        self.steps.iter().find(|step| step.line.contains(MAKES_ID))?.after("--module_id_file_name")
    }

    /// Takes the steps, with `folder` for temporary files. They say what they would have said one after the other.
    /// `identity` must be that of no other source of the program.
    pub fn take(&self, folder: &Path, identity: &str) -> io::Result<Output> {
        let id = format!("_{}_cu", &blake3::hash(identity.as_bytes()).to_hex()[..16]);
        self.id_file().into_iter().try_for_each(|file| fs::write(file, &id))?;
        // A step that has been left out ends as `None`.
        let ends: Vec<OnceLock<Option<io::Result<Output>>>> = self.steps.iter().map(|_| OnceLock::new()).collect();
        let is_good = |end: &Option<io::Result<Output>>| matches!(end, Some(Ok(done)) if done.status.success());
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some((index, step)) = self.steps.iter().enumerate().nth(next.fetch_add(1, Ordering::Relaxed)) {
                let can_start = self.steps[..index].iter().zip(&ends).all(|(earlier, end)| {
                    if step.needs(earlier) { is_good(end.wait()) } else { end.get().is_none_or(is_good) }
                });
                ends[index].get_or_init(|| can_start.then(|| self.command(step, folder).output()));
            }
        };
        let workers = thread::available_parallelism().map_or(1, NonZero::get).min(self.steps.len() / 2);
        thread::scope(|scope| {
            (1..workers).for_each(|_| _ = thread::Builder::new().spawn_scoped(scope, work));
            work();
        });

        let mut all = Output { status: Default::default(), stdout: Vec::new(), stderr: self.remarks.clone().into() };
        for end in ends.into_iter().filter_map(|end| end.into_inner().flatten()) {
            let Output { status, stdout, stderr } = end?;
            if all.status.success() {
                all.status = status;
                all.stderr.extend([stdout, stderr].concat());
            }
        }
        Ok(all)
    }

    /// The headers that the steps have read, as far as they have come.
    pub fn headers(&self) -> Vec<Header> {
        let outputs = self.steps.iter().filter(|step| step.preprocesses()).filter_map(|step| step.after("-o"));
        outputs.flat_map(fs::read).flat_map(|text| headers::entered(&text)).collect()
    }

    fn command(&self, step: &Step, folder: &Path) -> Command {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(step.line.replace(MAKES_ID, ""));
        command.envs(self.variables.iter().cloned()).env("TMPDIR", folder).stdin(Stdio::null());
        command
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn take(listing: &str) -> (bool, String) {
        let folder = tempfile::tempdir().unwrap();
        let done = Steps::parse(listing).take(folder.path(), "").unwrap();
        (done.status.success(), String::from_utf8(done.stderr).unwrap())
    }

    #[test]
    fn steps_speak_in_order_until_one_fails() {
        let listing = "a remark\n#$ WORD=a \"b\n#$ sleep 0.1; echo \"$WORD\"\n#$ rm x\n#$ echo c -E; true\n";
        assert_eq!(take(listing), (true, "a remark\na \"b\nc -E\n".into()));
        assert_eq!(
            take("#$ sleep 0.1; echo a; false\n#$ echo b -E; true\n#$ echo c\n#$ echo d"),
            (false, "a\n".into())
        );
    }

    #[test]
    fn a_step_that_is_not_for_the_shell_leaves_all_to_nvcc() {
        for line in ["#$ -- Filter Dependencies -- > a.d", "#$ gcc -D\"A=1\n2\"", "#$ gcc caf\u{fffd}.cu"] {
            assert!(Steps::parse(line).is_partial, "{line}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_listing_is_a_panic(text in r#"(#\$ |-o|-arch|\.ptx|fatbinary|[ =:"'\\\néA$#])*"#) {
            let steps = Steps::parse(&text);
            prop_assert!(steps.discarded_ptx().len() <= text.lines().count());
            prop_assert!(!steps.can_stand_for(Path::new("nvcc")));
        }
    }
}
