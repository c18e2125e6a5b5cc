//! What a file of kernels offers to the steps.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::data::Element;
use crate::evidence::Location;
use crate::ptx::{self, StateSpace};

/// What nvcc is told that every file is called, so that PTX depends on the text alone.
pub(super) const FILE_NAME: &str = "kernel.cu";

/// A file of kernels, and what nvcc made of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct KernelFile {
    pub source: String,
    pub ptx: String,
}

/// The kernels and variables of one side.
#[derive(Clone, Debug)]
pub(super) struct Kernels {
    pub module: Arc<ptx::Module>,
    pub entries: Vec<Entry>,
    /// The `__device__` and `__constant__` variables.
    pub variables: Vec<ptx::Variable>,
}

/// A kernel that a step can launch.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    /// The name in PTX.
    pub symbol: String,
    pub name: String,
    /// The name with the parameters' types.
    pub signature: String,
    pub parameters: Vec<ParameterType>,
}

/// What a kernel's parameter takes.
#[derive(Clone, Debug)]
pub(super) enum ParameterType {
    /// A pointer to these elements, or to `void`.
    Pointer(Option<Element>),
    Number(Element),
    /// A whole number of 64 bits, such as a `size_t`.
    Long,
    Other(String),
}

impl ParameterType {
    fn new(demangled: &str) -> Self {
        let plain = demangled.replace(" const", "").replace(" volatile", "").replace("unsigned int", "unsigned");
        let known = match plain.strip_suffix('*') {
            Some("void") => Some(Self::Pointer(None)),
            Some(element) => element.parse().ok().map(|element| Self::Pointer(Some(element))),
            None if plain.ends_with("long") => Some(Self::Long),
            None => plain.parse().ok().map(Self::Number),
        };
        known.unwrap_or_else(|| Self::Other(demangled.into()))
    }
}

impl Entry {
    /// PTX cannot tell an `int *` from a `float *`, so the types are read from the mangled name.
    fn new(symbol: &str) -> Option<Self> {
        let signature = cpp_demangle::Symbol::new(symbol).ok()?.demangle().ok()?;
        let (name, parameters) = signature.strip_suffix(')')?.split_once('(')?;
        let parameters = parameters.split_terminator(", ").map(ParameterType::new).collect();
        Some(Self { symbol: symbol.into(), name: name.into(), parameters, signature })
    }
}

impl Kernels {
    /// Reads PTX whose source will stand in the program `file`, below `lines_above` other lines.
    pub fn parse(text: &str, file: &Arc<str>, lines_above: u32) -> Result<Self, ptx::ParseError> {
        let module = ptx::Module::parse(text, |path, line| {
            (path == FILE_NAME && line > 0).then(|| Location { file: Arc::clone(file), line: line + lines_above })
        })?;
        let kernels = module.functions.iter().filter(|function| function.entry);
        let entries = kernels.filter_map(|kernel| Entry::new(&kernel.name)).collect();
        // The rest are the compiler's own, such as the texts of `printf` and `assert`.
        let is_named = |variable: &&ptx::Variable| {
            matches!(variable.space, StateSpace::Global | StateSpace::Const)
                && variable.name.starts_with(|first: char| first.is_ascii_alphabetic())
        };
        let variables = module.variables.iter().filter(is_named).cloned().collect();
        Ok(Self { module: Arc::new(module), entries, variables })
    }

    /// The index of the one kernel with this name.
    pub fn entry(&self, name: &str) -> Result<usize, String> {
        let mut named = (0..self.entries.len()).filter(|&index| self.entries[index].name == name);
        match (named.next(), named.next()) {
            (Some(index), None) => Ok(index),
            (Some(_), Some(_)) => Err(format!("several kernels are called `{name}`; give each its own name")),
            (None, _) => Err(format!(
                "this side has no plain `__global__` function called `{name}`; it has [{}]",
                self.entries.iter().map(|entry| &*entry.name).collect::<Vec<_>>().join(", ")
            )),
        }
    }

    pub fn variable(&self, name: &str) -> Option<usize> {
        self.variables.iter().position(|variable| *variable.name == *name)
    }
}
