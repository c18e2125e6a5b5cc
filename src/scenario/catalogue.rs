//! Where scenarios come from: those that are built in, and those on disk.

use std::fs;
use std::io;
use std::path::Path;

use include_dir::{Dir, File, include_dir};

use super::compile::{KERNELS, ptx_for};
use super::kernels::KernelFile;
use super::load::load;
use super::{Error, Scenario};
use crate::spelling::{Suggestion, invisible_character};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/scenarios");

/// The five mistakes from the forums, in the order of a tour.
pub const TOUR: [&str; 5] =
    ["wrong-grid-dims", "unchecked-launch", "symbol-by-address", "missing-shared-mem", "race-global"];

/// The most bytes in a manifest or in a file of kernels.
const LARGEST_FILE: u64 = 64 << 10;

impl Scenario {
    /// The built-in scenarios: those of the [`TOUR`], then the rest by name.
    pub fn catalogue() -> Result<Vec<Self>, Error> {
        let mut files: Vec<_> = SCENARIOS.files().collect();
        let place = |file: &File| TOUR.iter().position(|&name| name == stem(file.path())).unwrap_or(TOUR.len());
        files.sort_by_key(|file| (place(file), file.path()));
        files.into_iter().map(Self::built_in).collect()
    }

    /// The built-in scenario of this name, or else the one at this path.
    pub fn find(name: &str) -> Result<Self, Error> {
        let path = Path::new(name);
        match SCENARIOS.files().find(|file| stem(file.path()) == name) {
            Some(file) => Self::built_in(file),
            None if path.exists() || path.extension().is_some() || name.contains(std::path::is_separator) => {
                Self::open(path)
            }
            None => Err(Error::Unknown { name: name.into(), suggestion: suggestion(name) }),
        }
    }

    /// The scenario in a manifest, or in a folder `NAME` that holds `NAME.toml`.
    ///
    /// Kernels that are not built in are compiled with nvcc, unless the cache has them.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut path = path.as_ref().to_path_buf();
        if path.extension().is_some_and(|extension| extension == "cu") {
            return Err(Error::Program(path));
        }
        if path.is_dir() {
            let folder = path.canonicalize().map_err(|error| Error::Unreadable(path.clone(), error))?;
            path.push(format!("{}.toml", folder.file_name().unwrap_or_default().display()));
        }
        let read_kernels = |kernels: &str| read(&path.with_file_name(kernels)).map_err(|error| error.to_string());
        let scenario = Self::new(&path, &read(&path)?, read_kernels)?;
        let kernels = scenario.files.kernels.keys().map(|kernels| path.with_file_name(kernels));
        Ok(Self { paths: kernels.chain([path.clone()]).collect(), ..scenario })
    }

    fn built_in(file: &File) -> Result<Self, Error> {
        Self::new(file.path(), &embedded(file), |path| {
            let file = path.strip_prefix("../kernels/").and_then(|path| KERNELS.get_file(path));
            file.map(embedded).ok_or_else(|| format!("{path} is not built in"))
        })
    }

    fn new(path: &Path, text: &str, read: impl Fn(&str) -> Result<String, String>) -> Result<Self, Error> {
        let open = |kernels: &str| {
            let source = read(kernels)?;
            let ptx = ptx_for(&source).map_err(|error| {
                let said = error.naming(kernels);
                let mut blamed =
                    (1..).zip(source.lines()).filter(|(line, _)| said.contains(&format!("{kernels}({line})")));
                let hint =
                    blamed.find_map(|(line, text)| Some(format!("\n{kernels}:{line}: {}", invisible_character(text)?)));
                said.clone() + &hint.unwrap_or_default()
            })?;
            Ok(KernelFile { source, ptx })
        };
        load(&stem(path), text, open).map_err(|mistake| Error::Manifest(mistake.render(&path.to_string_lossy(), text)))
    }
}

/// The names and texts of the files of a new scenario called `name`, the manifest first.
pub fn starter(name: &str) -> Vec<(String, String)> {
    let kernels = ["buggy-kernel.cu", "fixed-kernel.cu"]
        .into_iter()
        .filter_map(|name| KERNELS.get_file(format!("starter/{name}")).map(|file| (name.into(), embedded(file))));
    [(format!("{name}.toml"), include_str!("starter.toml").into())].into_iter().chain(kernels).collect()
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn suggestion(name: &str) -> Suggestion {
    let known = SCENARIOS.files().map(|file| stem(file.path())).map(|known| (known.clone(), known));
    Suggestion::new(&name.to_lowercase(), known, "pitfalls list")
}

fn embedded(file: &File) -> String {
    plain(&String::from_utf8_lossy(file.contents()))
}

fn read(path: &Path) -> Result<String, Error> {
    let text = fs::metadata(path).and_then(|found| match found.len() {
        _ if !found.is_file() => Err(io::Error::other("it is not a regular file")),
        ..=LARGEST_FILE => fs::read(path).and_then(decode),
        _ => Err(io::Error::other(format!("it is larger than the limit of {} KiB", LARGEST_FILE >> 10))),
    });
    text.map(|text| plain(&text)).map_err(|error| Error::Unreadable(path.into(), error))
}

/// UTF-8, in which any other byte is taken for Latin-1, as in the comments of an older editor.
fn decode(bytes: Vec<u8>) -> io::Result<String> {
    if bytes.contains(&0) {
        return Err(io::Error::other("it is binary or UTF-16; save it as UTF-8"));
    }
    let chunks = bytes.utf8_chunks();
    Ok(chunks
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| char::from(byte))))
        .collect())
}

/// The same text, whichever editor saved it.
fn plain(text: &str) -> String {
    text.trim_start_matches('\u{feff}').trim_end().lines().flat_map(|line| [line, "\n"]).collect()
}
