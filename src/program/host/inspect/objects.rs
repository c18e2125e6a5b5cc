//! Finds the variable or heap block that a host pointer lies in, and the variables that point to things.

use std::cell::OnceCell;
use std::sync::Arc;

use super::binaries::Binaries;
use super::dwarf::{FunctionScope, Type, Variable, VariablePlace};
use super::frames::{self, Frame};
use crate::evidence::{HostObject, HostVariable, Storage};
use crate::program::host::c_library::heap;
use crate::program::source::UserFiles;

/// The program's variables, as they are during one call.
pub struct Objects<'a> {
    binaries: &'a Binaries,
    pub files: &'a UserFiles,
    /// This thread's frames in the program, innermost first. Many calls do not need them.
    frames: OnceCell<Vec<(Frame, Arc<[FunctionScope]>)>>,
}

/// A variable that lies in memory.
pub struct Located<'a> {
    pub variable: &'a Variable,
    pub start: u64,
    /// For a local variable, the index of its function among [`Objects::scopes`].
    pub depth: Option<usize>,
}

/// A pointer that is a variable, or is part of one.
pub struct Pointer<'a> {
    pub variable: &'a Variable,
    /// Where in the variable it lies.
    pub offset: u64,
    pub value: u64,
}

impl Pointer<'_> {
    /// How the source would name it, and the type that it points to.
    pub fn describe(&self) -> Option<(String, Option<Type>)> {
        let (path, ty) = self.variable.ty.path_to(self.offset)?;
        Some((self.variable.name.clone() + &path, ty.pointee()))
    }
}

impl<'a> Objects<'a> {
    pub fn new(binaries: &'a Binaries, files: &'a UserFiles) -> Self {
        Self { binaries, files, frames: OnceCell::new() }
    }

    /// The program's functions that this thread is in, innermost first, each with the frame that it runs in.
    pub fn scopes(&self) -> impl Iterator<Item = (&Frame, &FunctionScope)> {
        let frames = self.frames.get_or_init(|| {
            let with_scopes = |frame: Frame| Some((frame, self.binaries.scopes(frame.instruction, self.files)?));
            frames::walk().into_iter().filter_map(with_scopes).collect()
        });
        frames.iter().flat_map(|(frame, scopes)| scopes.iter().map(move |scope| (frame, scope)))
    }

    /// The object that holds `address`. The variable of a heap block is looked for only if `span` bytes do not fit.
    pub fn at(&self, address: u64, span: u64) -> Option<HostObject> {
        if let Some(addresses) = heap::block_at(address) {
            let variable = (span > addresses.end - address).then(|| self.pointing_to(addresses.start)).flatten();
            return Some(HostObject { addresses, storage: Storage::Heap, variable });
        }
        let Located { variable, start, depth } = self.variable_at(address).filter(|found| found.variable.owns_place)?;
        let Variable { name, declared, element, size, .. } = variable;
        Some(HostObject {
            addresses: start..start + size,
            storage: if depth.is_some() { Storage::Stack } else { Storage::Static },
            variable: Some(HostVariable { name: name.clone(), declared: declared.clone(), element: element.clone() }),
        })
    }

    /// The static variable, or the local one of this thread, that holds `address`.
    pub fn variable_at(&self, address: u64) -> Option<Located<'_>> {
        if let Some((start, variable)) = self.binaries.static_at(address, self.files) {
            return Some(Located { variable, start, depth: None });
        }
        let locals = self.scopes().enumerate().flat_map(|(depth, (frame, scope))| {
            let located =
                move |variable| Some(Located { variable, start: start_in(frame, variable)?, depth: Some(depth) });
            scope.variables.iter().filter_map(located)
        });
        let holding = locals.filter(|local| address.wrapping_sub(local.start) < local.variable.size);
        holding.max_by_key(|local| (local.variable.owns_place, local.variable.size))
    }

    /// The pointers in the local variables that have been reached, those of the outermost function first.
    pub fn pointers(&self) -> Vec<Pointer<'_>> {
        let mut pointers = Vec::new();
        for (frame, scope) in self.scopes().collect::<Vec<_>>().into_iter().rev() {
            for variable in scope.variables.iter().filter(|variable| variable.declared <= scope.line) {
                for offset in variable.element.iter().flat_map(|element| element.pointers()) {
                    let value = match (variable.place, start_in(frame, variable)) {
                        (Some(VariablePlace::Register(number)), _) => frame.register(number).filter(|_| offset == 0),
                        // SAFETY: the variable lies in a live frame of this thread.
                        (_, Some(start)) => Some(unsafe { ((start + offset) as *const u64).read_unaligned() }),
                        _ => None,
                    };
                    pointers.extend(value.map(|value| Pointer { variable, offset, value }));
                }
            }
        }
        pointers
    }

    /// The eight bytes at `address`, if they lie in one of the program's frames in this thread.
    pub fn word_on_stack(&self, address: u64) -> Option<u64> {
        self.scopes().find(|(frame, _)| frame.stack_pointer <= address && address.saturating_add(8) <= frame.base)?;
        // SAFETY: the frame is live.
        Some(unsafe { (address as *const u64).read_unaligned() })
    }

    /// The variable that points to `address`.
    pub fn pointing_to(&self, address: u64) -> Option<HostVariable> {
        let pointer = self.pointers().into_iter().find(|pointer| pointer.value == address)?;
        let (name, pointee) = pointer.describe()?;
        let element = pointee.and_then(|pointee| pointee.shared_element());
        Some(HostVariable { name, declared: pointer.variable.declared.clone(), element })
    }
}

/// Where a local variable starts, if it lies in its function's own frame.
fn start_in(frame: &Frame, variable: &Variable) -> Option<u64> {
    let start = match variable.place? {
        // A parameter that was passed on the stack lies just above the frame.
        VariablePlace::Frame(offset) => return frame.base.checked_add_signed(offset),
        VariablePlace::Indirect(register, offset) => frame.register(register)?.checked_add_signed(offset)?,
        VariablePlace::Register(_) | VariablePlace::Static(_) => return None,
    };
    (frame.stack_pointer <= start && start.saturating_add(variable.size) <= frame.base).then_some(start)
}
