//! Looks at the running program as a debugger would: which lines a call comes from, and which variables it is given.

pub mod assignments;
pub mod binaries;
mod dwarf;
mod frames;
pub mod names;
pub mod objects;
pub mod python;
pub mod stacks;
mod walks;
