//! Parses PTX, prints it back, and says what its kernels can do.

mod analysis;
mod compound;
mod copies;
mod device_runtime;
mod exits;
mod files;
mod fragments;
mod link;
mod loops;
mod matrices;
mod mnemonic;
mod names;
mod parse;
mod predefined;
mod print;
mod surfaces;
mod syntax;
mod textures;
mod types;
mod writer;

use std::sync::{Arc, Mutex, PoisonError};

pub use analysis::{Analysis, BasePointer, Reached};
pub use device_runtime::QUEUE;
pub use files::target;
pub use fragments::{Fragment, Position, Product, Rearrangement};
pub use loops::{RolledBody, RolledSites};
pub use mnemonic::{Modifier, Opcode, Suffix};
pub use names::source_name;
pub use predefined::{Builtin, ScalarRegister, Special, VectorRegister};
use rustc_hash::FxHashMap;
pub use syntax::{
    Body, Call, Compound, Directive, Function, Guard, Initial, Instruction, Length, Linkage, Operand, Register,
    Statement, Variable,
};
pub use textures::{Boundary, Fetch, Locate};
pub use types::{Name, StateSpace, Type};

use crate::evidence::{Image, Kernel, Location};

/// A parsed PTX file. It prints as PTX again, and so does each of its parts.
///
/// In a kernel, a branch to code that only returns has become a `ret` of its own. In any function, each
/// [`Compound`], and each access to a surface, has been spelt out with plain loads and stores.
#[derive(Clone, Debug)]
pub struct Module {
    /// 90 for `.version 9.0`.
    pub version: u32,
    /// Such as `sm_75`.
    pub target: Name,
    pub variables: Vec<Variable>,
    /// Each function once, however often it was declared.
    pub functions: Vec<Function>,
    analyses: Analyses,
}

/// The kernels analysed so far, by symbol.
#[derive(Debug, Default)]
struct Analyses(Mutex<FxHashMap<Name, Arc<Analysis>>>);

/// A module is cloned in order to be edited, so the clone starts afresh.
impl Clone for Analyses {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// Why a text is not PTX.
#[derive(Debug, thiserror::Error)]
#[error("line {line} of the PTX: {problem}")]
pub struct ParseError {
    pub line: u32,
    pub problem: String,
}

impl Module {
    /// `locate` turns the path of a `.file` and a line into the user's location, or `None` for a library's.
    pub fn parse(text: &str, locate: impl Fn(&str, u32) -> Option<Location>) -> Result<Self, ParseError> {
        parse::parse(text, &locate)
    }

    /// The kernel with this name in PTX.
    pub fn kernel(&self, symbol: &str) -> Option<Arc<Kernel>> {
        Some(self.analysis(symbol)?.kernel.clone())
    }

    /// The kernel with this name in PTX, and what it reaches. It is worked out on first use.
    pub fn analysis(&self, symbol: &str) -> Option<Arc<Analysis>> {
        let mut analyses = self.analyses.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !analyses.contains_key(symbol) {
            analyses.insert(symbol.into(), Arc::new(analysis::analyse(self, symbol)?));
        }
        analyses.get(symbol).cloned()
    }

    /// What `.version` and `.target` say.
    pub fn image(&self) -> Image {
        let number = self.target.trim_matches(|letter: char| !letter.is_ascii_digit());
        Image {
            architecture: number.parse().unwrap_or_default(),
            exact: self.target.ends_with('a'),
            ptx_version: Some(self.version),
        }
    }
}
