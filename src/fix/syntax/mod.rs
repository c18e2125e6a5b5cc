//! What a program's source says, as far as its syntax shows. Macros are not expanded.

mod changes;
mod kernel;
mod memory;
mod tree;
mod variables;

pub use kernel::{AXES, Index, Kernel, Launch};
pub use memory::{Allocation, Transfer};
pub use tree::{Code, Node};
pub use variables::{Variable, operand};
