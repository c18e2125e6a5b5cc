//! Parses PTX, prints it back, and says what its kernels can do.

use std::sync::Arc;

use crate::evidence::{Image, Kernel};

/// A parsed PTX file.
#[derive(Debug)]
pub struct Module;

/// Why a text is not PTX.
#[derive(Debug, thiserror::Error)]
#[error("line {line} of the PTX: {problem}")]
pub struct ParseError {
    pub line: u32,
    pub problem: String,
}

impl Module {
    /// `locate` turns the path of a `.file` and a line into the user's location, or `None` for a library's.
    pub fn parse(
        _text: &str,
        _locate: impl Fn(&str, u32) -> Option<crate::evidence::Location>,
    ) -> Result<Self, ParseError> {
        todo!()
    }

    /// The kernel with this name in PTX.
    pub fn kernel(&self, _symbol: &str) -> Option<Arc<Kernel>> {
        todo!()
    }

    /// What `.version` and `.target` say.
    pub fn image(&self) -> Image {
        todo!()
    }
}

/// The name that the source gives to what PTX calls `symbol`.
pub fn source_name(_symbol: &str) -> String {
    todo!()
}
