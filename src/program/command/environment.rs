//! Prepares the surroundings in which a command runs, and starts it.

use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use super::{FOLDER_VARIABLE, SETTINGS_FILE, Settings, python, stand_in};
use crate::findings::DeviceKind;
use crate::program::supervision::message::{Job, Message};
use crate::program::supervision::worker::open_device;
use crate::program::{Options, host};
use crate::session::DeviceChoice;
use crate::toolkit::{NoCompiler, Toolkit};
use crate::worker::Reply;

/// What `cudaRuntimeGetVersion` says where there is no toolkit.
const RUNTIME_VERSION: u32 = 13_000;

/// Replaces this process with the command `words`, whose processes are to connect to `socket`.
pub fn become_command(
    job: &Job,
    words: &[OsString],
    socket: &str,
    folder: io::Result<&Path>,
) -> Result<Infallible, Reply<Message>> {
    let unavailable = |reason: String| Reply::Unavailable(reason);
    if !cfg!(target_arch = "x86_64") {
        return Err(unavailable("a command can be checked only on x86-64; name the source files instead".into()));
    }
    let toolkit = match Toolkit::find() {
        Err(NoCompiler::Absent) => None,
        found => Some(found.map_err(|error| unavailable(error.to_string()))?),
    };
    let on_gpu =
        open_device(&job.options).map_err(|stop| unavailable(stop.to_string()))?.name().kind == DeviceKind::Gpu;
    let device = match job.options.device {
        DeviceChoice::Auto if on_gpu => DeviceChoice::Gpu,
        DeviceChoice::Auto => DeviceChoice::Sim,
        chosen => chosen,
    };
    let settings = Settings {
        options: Options { device, ..job.options.clone() },
        socket: socket.into(),
        base: env::current_dir().unwrap_or_default().into(),
        interactive: job.interactive,
        nvidia: on_gpu.then(host::nvidia::files).flatten(),
        runtime_version: toolkit.as_ref().and_then(|it| it.version().ok()).map_or(RUNTIME_VERSION, |version| version.0),
    };
    let mut command = Command::new(&words[0]);
    folder.and_then(|folder| prepare(&mut command, folder, &settings, toolkit.as_ref())).map_err(|error| {
        unavailable(format!("cannot prepare the command in {}: {error}", env::temp_dir().display()))
    })?;
    let error = command.args(&words[1..]).exec();
    let program = words[0].to_string_lossy();
    Err(unavailable(match error.kind() {
        _ if program.ends_with(".cu") => format!("`{program}` is a source file, so name it before any `--`"),
        io::ErrorKind::NotFound if program.contains(' ') => {
            format!("there is no command `{program}`; give its words one by one, or put `sh -c` before them")
        }
        io::ErrorKind::NotFound => format!("there is no command `{program}`"),
        kind => format!("cannot run `{program}`: {kind}"),
    }))
}

fn prepare(command: &mut Command, folder: &Path, settings: &Settings, toolkit: Option<&Toolkit>) -> io::Result<()> {
    fs::write(folder.join(SETTINGS_FILE), serde_json::to_vec(settings)?)?;
    let mut preloaded = vec![folder.join("libpitfalls.so")];
    symlink(env::current_exe()?, &preloaded[0])?;
    for library in stand_in::ALL {
        preloaded.push(folder.join(library.name));
        fs::write(folder.join(library.name), library.to_bytes()?)?;
        let for_linking = folder.join(library.name_for_linking());
        if !for_linking.exists() {
            symlink(library.name, for_linking)?;
        }
    }
    // A library that is already loaded under a name is found before any file, whatever folders a program names.
    command.env(FOLDER_VARIABLE, folder);
    put_first(command, "LD_PRELOAD", preloaded)?;
    // The toolkit's libraries, such as NVRTC, are a last resort, unless the user has installed it in their own way.
    let given = env::var_os("LD_LIBRARY_PATH").filter(|given| !given.is_empty());
    let last = toolkit
        .filter(|it| !it.is_on_path() || it.own_folder().is_some())
        .map(Toolkit::library_folders)
        .unwrap_or_default();
    // On a GPU, the libraries that the toolkit lacks are to be the system's own.
    let stand_ins = toolkit.and_then(super::complete_toolkit).filter(|_| settings.nvidia.is_none());
    let folders =
        [folder.into()].into_iter().chain(given.iter().flat_map(env::split_paths)).chain(last).chain(stand_ins);
    command.env("LD_LIBRARY_PATH", env::join_paths(folders).map_err(io::Error::other)?);
    let modules = python::prepare(command, folder)?;
    put_first(command, "PYTHONPATH", [modules])?;
    // AddressSanitizer would refuse to start behind another library.
    put_first(command, "ASAN_OPTIONS", ["verify_asan_link_order=0".into()])?;
    if let Some(toolkit) = toolkit {
        put_first(command, "PATH", toolkit.nvcc.parent().filter(|_| !toolkit.is_on_path()).map(Path::to_owned))?;
    }
    Ok(())
}

/// Puts `items` before those that a variable already lists.
fn put_first(command: &mut Command, variable: &str, items: impl IntoIterator<Item = PathBuf>) -> io::Result<()> {
    let old = env::var_os(variable).filter(|old| !old.is_empty());
    let all = items.into_iter().chain(old.iter().flat_map(env::split_paths));
    command.env(variable, env::join_paths(all).map_err(io::Error::other)?);
    Ok(())
}
