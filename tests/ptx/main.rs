//! The PTX parser, printer and analysis.

mod idioms;
mod origins;
mod properties;
mod sites;
mod syntax;

use std::sync::Arc;

use pitfalls::evidence::{Action, Kernel, Location, Look};
use pitfalls::ptx::{Module, ParseError};

const SAMPLER: &str = include_str!("sampler.ptx");

const HEADER: &str = ".version 8.0\n.target sm_75\n.address_size 64\n";

/// Parses with the files under `/toolkit` as a library's.
fn parse(text: &str) -> Result<Module, ParseError> {
    Module::parse(text, |path, line| (!path.starts_with("/toolkit")).then(|| Location { file: path.into(), line }))
}

/// A kernel `k` with this code, in which `%rd1` and `%rd2` hold its first two arguments and `%r1` is `threadIdx.x`.
fn source(code: &str) -> String {
    format!(
        "{HEADER}
        .global .align 4 .b8 table[64];
        .extern .shared .align 4 .b8 dynamic[];
        .visible .entry k(.param .u64 a, .param .u64 b, .param .align 8 .b8 both[16]) {{
            .local .align 8 .b8 __local_depot0[48];
            .shared .align 4 .b8 tile[128];
            .reg .b64 %SP, %SPL, %rd<20>;
            .reg .b32 %r<20>;
            .reg .b16 %rs<20>;
            .reg .pred %p<20>;
            mov.u64 %SPL, __local_depot0;
            cvta.local.u64 %SP, %SPL;
            ld.param.u64 %rd1, [a];
            ld.param.u64 %rd2, [b];
            mov.u32 %r1, %tid.x;
            {code}
            ret;
        }}"
    )
}

fn kernel(code: &str) -> Arc<Kernel> {
    parse(&source(code)).unwrap().kernel("k").unwrap()
}

/// For each load, whether it polls, and whether it is a look before an atomic.
fn loads(code: &str) -> Vec<(bool, Option<Look>)> {
    let load =
        |action: &Action| if let Action::Load { polls, look, .. } = *action { Some((polls, look)) } else { None };
    kernel(code).sites.iter().filter_map(|site| load(&site.action)).collect()
}
