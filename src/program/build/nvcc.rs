//! Runs the compiler.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::SystemTime;
use std::{env, fs, io};

use object::{Object, ObjectSection, ObjectSymbol};
use rayon::prelude::*;

use super::flags::{self, Flags};
use super::inputs::{Input, Language, extension};
use super::steps::Steps;
use super::user_files::user_files;
use super::{Built, Failure, Manifest, hints};
use crate::evidence::Image;
use crate::fatbin::Fatbin;
use crate::program::foreign;
use crate::toolkit::headers::{self, Preprocessing};
use crate::toolkit::{Dependencies, Toolkit, Version};

/// Line numbers for kernels, variables and types for host code, PTX that can be read, a frame for every call, and a
/// `main` that can be found. They follow the user's flags, and so prevail.
pub const COMPILE: [&str; 4] =
    ["-lineinfo", "--no-compress", "-Xcompiler", "-fPIC,-g,-fno-optimize-sibling-calls,-fvisibility=default"];

/// Has g++ give every local variable bytes of its own, so that an address names one variable.
pub const SEPARATE_STACK_SLOTS: &str = "-fstack-reuse=none";

/// nvcc's flag for that, unless these `flags` or the environment choose Clang, which refuses it.
pub fn separate_stack_slots(flags: &[String]) -> Option<String> {
    let is_clang = flags.iter().chain(&env::var("NVCC_CCBIN")).any(|word| word.contains("clang"));
    (!is_clang).then(|| format!("-Xcompiler={SEPARATE_STACK_SLOTS}"))
}

/// A `printf` with the wrong format prints zeros for a right result. This precedes the user's flags, and so yields.
pub const WARN: &str = "-Xcompiler=-Wformat";

/// Has ptxas assemble a file's kernels side by side, and the oldest CUDA with which that has been tried.
const ASSEMBLE_IN_PARALLEL: (&str, Version) = ("-Xptxas=--split-compile=0", Version(12080));

/// The runtime's symbols stay undefined. Without `-Bsymbolic`, a user's global named `error` would
/// be glibc's.
pub const LINK: [&str; 3] = ["-shared", "-cudart=none", "-Xlinker=-Bsymbolic"];

/// Links device code across files.
pub const DEVICE_LINK: [&str; 2] = ["-dlink", "-Xcompiler=-fPIC"];

/// Builds in `scratch`, where the objects then stay. The dependencies are unknown if a tool does not tell them.
/// Finding them takes time, so they are also unknown unless it `is_for_cache`.
pub fn build(
    inputs: &[Input],
    flags: &Flags,
    toolkit: &Toolkit,
    scratch: &Path,
    is_for_cache: bool,
) -> Result<(Built, io::Result<Dependencies>), Failure> {
    let version = toolkit.version().map_err(|error| Failure::new(error.to_string()))?;
    if version < Version::OLDEST {
        return Err(Failure::new(format!("nvcc {version} is too old; `check` needs {} or later", Version::OLDEST)));
    }
    let nvcc = Nvcc { toolkit, version, flags, scratch, is_for_cache };
    let units = nvcc.units(inputs)?;
    // A pool of its own, so that no idle threads are left for the program's run.
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(io::Error::other)?;
    let (compiled, headers): (Vec<_>, Vec<_>) =
        pool.install(|| units.par_iter().map(|unit| nvcc.compile(unit)).unzip());
    let files = user_files(inputs, headers.concat(), scratch);
    let built = compiled.into_iter().collect::<Result<Vec<_>, _>>().and_then(|compiled| {
        let of_unit =
            |unit: &Compiled| Dependencies::of_source(unit.preprocessing.as_ref().ok_or(io::ErrorKind::NotFound)?);
        let (linked, preprocessed): (_, Vec<_>) =
            pool.join(|| nvcc.link(inputs, &units), || compiled.par_iter().map(of_unit).collect());
        let Linked { object, said, log } = linked?;
        let foreign = foreign_imports(&object)?;
        let stubs = if foreign.is_empty() { None } else { Some(nvcc.stubs(&foreign)?) };
        let added_ptx: Vec<_> = compiled.iter().flat_map(|unit| unit.added_ptx.clone()).collect();
        let manifest = Manifest {
            files: files.clone(),
            warnings: compiled.iter().map(|unit| &*unit.said).chain([&*said]).collect(),
            foreign,
            images: images(&fs::read(&object)?, &added_ptx),
            added_ptx,
            most_registers: flags.most_registers(),
            runtime_version: version.0,
        };
        let steps = preprocessed.into_iter().chain([Dependencies::of_link(&log)]);
        Ok((Built { object, stubs, manifest }, nvcc.dependencies(steps, &files)))
    });
    built.map_err(|failure| Failure { hints: hints::for_errors(&failure.output, &files), files, ..failure })
}

/// A source, and the object that it becomes.
#[derive(Clone)]
struct Unit {
    source: String,
    /// Tells it from every other source of the program, and stays the same when it is edited.
    identity: String,
    cuda: bool,
    /// For a copy: the folder of the original, where its headers are.
    folder: Option<PathBuf>,
    object: PathBuf,
}

struct Compiled {
    said: String,
    added_ptx: Vec<String>,
    /// Unknown if the build is not for the cache, or a tool does not tell.
    preprocessing: Option<Preprocessing>,
}

struct Linked {
    object: PathBuf,
    said: String,
    /// The linker's account of the files that it tried.
    log: String,
}

struct Nvcc<'a> {
    toolkit: &'a Toolkit,
    version: Version,
    flags: &'a Flags,
    scratch: &'a Path,
    is_for_cache: bool,
}

impl Nvcc<'_> {
    fn units(&self, inputs: &[Input]) -> io::Result<Vec<Unit>> {
        let sources = inputs.iter().filter(|input| input.language != Language::Compiled);
        sources.enumerate().map(|(index, input)| self.unit(index, input)).collect()
    }

    /// Sources that cannot be named to nvcc are included by one that can, and a notebook's cell is copied.
    fn unit(&self, index: usize, input: &Input) -> io::Result<Unit> {
        let (object, cuda) =
            (self.scratch.join(format!("{index}.o")), input.language == Language::Cuda || self.flags.all_cuda);
        let path = std::path::absolute(&input.name)?;
        let identity = format!("{index} {}", path.display());
        if !input.indirect && input.cell.is_none() {
            return Ok(Unit { source: input.argument(), identity, cuda, folder: None, object });
        }
        let source = object.with_extension(if cuda { "cu" } else { extension(&input.name) });
        if let Some(cell) = &input.cell {
            fs::write(&source, [format!("#line 1 \"{}\"\n", path.display()).as_bytes(), cell].concat())?;
        } else {
            fs::write(&source, format!("#include \"{}\"\n", path.display()))?;
        }
        // A shell would expand the name of an `indirect` folder.
        let folder = (!input.indirect).then(|| path.with_file_name(""));
        Ok(Unit { source: source.display().to_string(), identity, cuda, folder, object })
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.toolkit.nvcc);
        command.args((!self.flags.has_fatal_warnings()).then_some(WARN));
        command.args(&self.flags.common).env("TMPDIR", self.scratch).stdin(Stdio::null());
        flags::VARIABLES.iter().for_each(|variable| _ = command.env_remove(variable));
        command
    }

    fn command_for(&self, unit: &Unit) -> Command {
        let mut command = self.command();
        command.args(unit.folder.iter().flat_map(|folder| [Path::new("-I"), folder]));
        command.args(&self.flags.macros).args(COMPILE).args(unit.cuda.then_some("-x=cu"));
        command.args(separate_stack_slots(&self.flags.common));
        command.args(self.flags.relocatable.then_some("-rdc=true")).arg(&unit.source);
        command
    }

    /// Also returns the headers that it has read, but for the system's, whether or not it succeeds.
    fn compile(&self, unit: &Unit) -> (Result<Compiled, Failure>, Vec<String>) {
        let mut headers = Vec::new();
        (self.compile_noting(unit, &mut headers), headers)
    }

    fn compile_noting(&self, unit: &Unit, headers: &mut Vec<String>) -> Result<Compiled, Failure> {
        let folder = tempfile::tempdir_in(self.scratch)?;
        let command = |added_ptx: &[String]| {
            let (mut command, (parallel, since)) = (self.command_for(unit), ASSEMBLE_IN_PARALLEL);
            command.args(added_ptx.iter().map(|name| format!("-gencode=arch={name},code={name}")));
            command.args((self.version >= since && !self.flags.splits_compilation()).then_some(parallel));
            command.args(["-c", "-o"]).arg(&unit.object).env("TMPDIR", folder.path());
            command
        };
        let list = |added_ptx: &[String]| {
            let listing = start(command(added_ptx).arg("--dryrun"))?.stderr;
            Ok::<_, Failure>(Steps::parse(&String::from_utf8_lossy(&listing)))
        };
        let mut steps = list(&[])?;
        // Kernels are watched through their PTX, so any machine code must come with what it was made from.
        let added_ptx = steps.discarded_ptx();
        if !added_ptx.is_empty() {
            steps = list(&added_ptx)?;
        }
        let (done, preprocessing) = if steps.can_stand_for(&self.toolkit.nvcc) {
            // The steps show which headers they read, so an empty source is enough to ask about the rest.
            let empty = tempfile::Builder::new().suffix(".cpp").tempfile_in(&folder)?;
            let empty_unit = Unit { source: empty.path().display().to_string(), cuda: false, ..unit.clone() };
            let (done, asked) = rayon::join(|| steps.take(folder.path(), &unit.identity), || self.ask(&empty_unit));
            let read = steps.headers();
            let files: BTreeSet<_> = read.iter().map(|header| &header.path).chain([&unit.source]).collect();
            let preprocessing = asked.filter(|_| !read.is_empty()).map(|asked| Preprocessing {
                files: files.iter().map(|file| asked.here.join(file)).collect(),
                ..asked
            });
            headers.extend(read.into_iter().filter(|header| !header.is_systems).map(|header| header.path));
            (done?, preprocessing)
        } else {
            let rule = folder.path().join("rule.d");
            let (done, asked) =
                rayon::join(|| start(command(&added_ptx).args(["-MMD", "-MF"]).arg(&rule)), || self.ask(unit));
            headers.extend(headers::prerequisites(&String::from_utf8_lossy(&fs::read(rule).unwrap_or_default())));
            (done?, asked)
        };
        Ok(Compiled { said: outcome(done)?, added_ptx, preprocessing })
    }

    fn ask(&self, unit: &Unit) -> Option<Preprocessing> {
        self.is_for_cache.then(|| Preprocessing::ask(&mut self.command_for(unit)))?.ok()
    }

    fn link(&self, inputs: &[Input], units: &[Unit]) -> Result<Linked, Failure> {
        let object = self.scratch.join("program.so");
        let mut command = self.command();
        let compiled = inputs.iter().filter(|input| input.language == Language::Compiled);
        let compiled = compiled.flat_map(|input| std::path::absolute(&input.name));
        let objects: Vec<_> = units.iter().map(|unit| unit.object.clone()).chain(compiled).collect();
        command.args(LINK).arg("-o").arg(&object).args(&objects);
        if self.flags.relocatable {
            command.arg(self.link_device_code(&objects)?).arg("-lcudadevrt");
        }
        command
            .args(self.flags.for_link())
            .envs(env::join_paths(&self.flags.library_folders).map(|path| ("LD_RUN_PATH", path)));
        let done = start(command.arg("-Xlinker=--verbose,--trace,--trace").env("LC_ALL", "C"))?;
        let log = String::from_utf8_lossy(&done.stdout).into_owned();
        Ok(Linked { object, said: outcome(Output { stdout: Vec::new(), ..done })?, log })
    }

    /// Those of all the `steps`, and the files that only flags name.
    fn dependencies(
        &self,
        steps: impl Iterator<Item = io::Result<Dependencies>>,
        user_files: &[String],
    ) -> io::Result<Dependencies> {
        let mut all = Dependencies::default();
        for step in steps {
            all.merge(step?);
        }
        all.forget(self.scratch);
        self.flags.named_files().iter().try_for_each(|file| all.read(file))?;
        user_files.iter().try_for_each(|file| all.edited_by_hand(Path::new(file)))?;
        all.group_absences(&[Path::new("/usr"), self.toolkit.root()], SystemTime::now());
        Ok(all)
    }

    /// nvcc leaves this step out of a link that takes no runtime.
    fn link_device_code(&self, objects: &[PathBuf]) -> Result<PathBuf, Failure> {
        let object = self.scratch.join("device.o");
        let mut command = self.command();
        command.args(DEVICE_LINK).arg("-o").arg(&object);
        run(
            command.args(objects.iter().filter(|file| file.extension().is_some_and(|kind| kind == "o" || kind == "a")))
        )?;
        Ok(object)
    }

    fn stubs(&self, symbols: &[String]) -> Result<PathBuf, Failure> {
        let (source, object) = (self.scratch.join("stubs.c"), self.scratch.join("stubs.so"));
        fs::write(&source, foreign::stubs(symbols))?;
        run(self.command().args(COMPILE).args(LINK).arg(&source).arg("-o").arg(&object))?;
        Ok(object)
    }
}

/// Returns what the command said.
fn run(command: &mut Command) -> Result<String, Failure> {
    outcome(start(command)?)
}

fn start(command: &mut Command) -> Result<Output, Failure> {
    command.output().map_err(|error| Failure::new(format!("cannot start nvcc: {error}")))
}

fn outcome(done: Output) -> Result<String, Failure> {
    let output = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).into_owned();
    if done.status.success() {
        return Ok(output);
    }
    Err(Failure::of_output(output))
}

fn fatbins(object: &[u8]) -> Vec<Fatbin<'_>> {
    let Ok(object) = object::File::parse(object) else { return Vec::new() };
    let section = object.section_by_name("__nv_relfatbin").or_else(|| object.section_by_name(".nv_fatbin"));
    Fatbin::parse_all(section.and_then(|section| section.data().ok()).unwrap_or_default()).collect()
}

fn images(object: &[u8], added_ptx: &[String]) -> Vec<Vec<Image>> {
    let as_asked_for = |mut fatbin: Fatbin| {
        fatbin.remove_ptx(added_ptx);
        fatbin.images().collect()
    };
    fatbins(object).into_iter().map(as_asked_for).collect()
}

/// Also refuses an object with no `main`, which the linker allows in a library.
fn foreign_imports(object: &Path) -> Result<Vec<String>, Failure> {
    let bytes = fs::read(object)?;
    let object = object::File::parse(&*bytes).map_err(|_| Failure::new("nvcc made no shared object of the program"))?;
    let names = |defined| {
        object
            .dynamic_symbols()
            .filter(move |symbol| symbol.is_definition() == defined)
            .flat_map(|symbol| symbol.name())
    };
    if !names(true).any(|name| name == "main") {
        return Err(Failure::new("the program has no `main`; name the file that holds it as well"));
    }
    let foreign: BTreeSet<_> = names(false).filter(|name| foreign::is_foreign(name)).collect();
    Ok(foreign.into_iter().map(String::from).collect())
}
