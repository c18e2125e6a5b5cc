//! The arguments that say which program to build and how to run it. `check` and `fix` share them.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use strum::IntoEnumIterator;

use crate::cli::{DeviceOptions, Error};
use crate::findings::Mode;
use crate::program::{Expected, Options, Program, Tolerance};
use crate::session::DeviceChoice;
use crate::sim::Model;

#[derive(clap::Args)]
pub(in crate::cli) struct ProgramArgs {
    /// The program's .cu and .cpp files
    #[arg(value_name = "FILE", required_unless_present = "arguments")]
    pub sources: Vec<String>,
    /// The program's own arguments
    #[arg(value_name = "ARGS", last = true)]
    arguments: Vec<OsString>,
    #[command(flatten)]
    device: DeviceOptions,
    /// The GPU that the simulator stands for, such as sm_75 [default: sm_90, or what the build needs]
    #[arg(long, value_name = "sm_NN")]
    model: Option<Model>,
    /// Stop the program after this long; 0 for never
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    timeout: Duration,
    /// Accept the findings of this mode
    #[arg(long, value_name = "MODE", value_delimiter = ',', value_parser = mode)]
    allow: Vec<Mode>,
    /// Report only on the kernels whose names match this regular expression
    #[arg(long, value_name = "PATTERN")]
    kernel: Vec<regex::Regex>,
    /// Require the program to print what this file holds
    #[arg(long, value_name = "FILE")]
    expect: Option<PathBuf>,
    /// Let its numbers differ from the expected ones by this share, such as 1e-4
    #[arg(long, value_name = "SHARE", requires = "expect", value_parser = tolerance)]
    tolerance: Option<Tolerance>,
    /// Look for headers in this folder
    #[arg(short = 'I', value_name = "DIR", help_heading = "Build")]
    include: Vec<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]", help_heading = "Build")]
    define: Vec<String>,
    /// Link with this library
    #[arg(short = 'l', value_name = "NAME", help_heading = "Build")]
    library: Vec<String>,
    /// Look for libraries in this folder
    #[arg(short = 'L', value_name = "DIR", help_heading = "Build")]
    library_folder: Vec<String>,
    /// Give one more word to nvcc
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true, help_heading = "Build")]
    nvcc: Vec<String>,
}

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().ok();
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or("expected a number of seconds".into())
}

fn tolerance(text: &str) -> Result<Tolerance, String> {
    text.parse::<f64>().map_err(|error| error.to_string())?.try_into()
}

fn mode(text: &str) -> Result<Mode, String> {
    text.parse().map_err(|_| format!("the modes are {}", Mode::iter().map(<&str>::from).collect::<Vec<_>>().join(", ")))
}

impl ProgramArgs {
    /// What follows `--`, if no source precedes it.
    pub fn command(&self) -> Result<Option<&[OsString]>, Error> {
        match self.whole().flags.first() {
            _ if !self.sources.is_empty() => Ok(None),
            Some(flag) => Err(Error::FlagForCommand(flag.clone())),
            None => Ok(Some(&self.arguments)),
        }
    }

    /// The program that all the sources make.
    pub fn whole(&self) -> Program {
        self.of(&self.sources)
    }

    /// The files that the command may read.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.whole().inputs().into_iter().chain(self.expect.clone()).chain(["/dev/stdin".into()]).collect()
    }

    pub fn of(&self, sources: &[String]) -> Program {
        let lettered =
            [("-I", &self.include), ("-D", &self.define), ("-L", &self.library_folder), ("-l", &self.library)];
        let flags = lettered.into_iter().flat_map(|(flag, values)| values.iter().flat_map(move |value| [flag, value]));
        Program {
            sources: sources.to_vec(),
            flags: flags.map(String::from).chain(self.nvcc.iter().cloned()).collect(),
            arguments: self.arguments.clone(),
        }
    }

    pub fn options(&self) -> Result<Options, Error> {
        if self.model.is_some() && self.device.device == DeviceChoice::Gpu {
            return Err(Error::ModelOnGpu);
        }
        Ok(Options {
            device: match (self.device.device, self.model) {
                (DeviceChoice::Auto, Some(_)) => DeviceChoice::Sim,
                (device, _) => device,
            },
            model: self.model,
            seed: self.device.seed,
            timeout: Some(self.timeout).filter(|timeout| !timeout.is_zero()),
            allowed: self.allow.clone(),
            kernels: self.kernel.clone(),
            why: Vec::new(),
            expected: self.expect.as_deref().map(Expected::read).transpose()?.map(|it| it.within(self.tolerance)),
            sandbox: None,
        })
    }
}
