//! Finds the lines of the user's own code that a thread is in.

use std::cell::{Cell, OnceCell};
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::dwarf::{DebugInfo, Scope};
use super::frames::DEPTH;
use super::objects::Objects;
use crate::evidence::Stack;
use crate::program::source::UserFiles;

thread_local! {
    /// The walk in progress. It is kept here so that a fault on a smashed stack leaves what was found.
    static WALKED: Cell<[usize; DEPTH]> = const { Cell::new(Backtrace::EMPTY.0) };
}

/// An address inside the current instruction of each frame, innermost first, and then zeros.
/// Taking one allocates nothing, so it can be done whatever a signal interrupted.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Backtrace([usize; DEPTH]);

impl Backtrace {
    pub const EMPTY: Self = Self([0; DEPTH]);

    /// In a signal's handler, `interrupted` is the instruction that the signal came at.
    pub fn walk(interrupted: Option<usize>) -> Self {
        WALKED.with(|walked| {
            walked.set(Self::EMPTY.0);
            let mut slots = Cell::as_slice_of_cells(walked).iter();
            let record = |frame: &::backtrace::Frame| {
                let address = frame.ip() as usize;
                // A return address lies just past its call.
                slots.next().map(|slot| slot.set(address.wrapping_sub((Some(address) != interrupted).into()))).is_some()
            };
            // SAFETY: on Linux the unwinder needs no lock of ours.
            unsafe { ::backtrace::trace_unsynchronized(record) };
        });
        Self::so_far()
    }

    /// What this thread's latest walk found, even if it was cut short.
    pub fn so_far() -> Self {
        Self(WALKED.get())
    }
}

/// The user's object in memory.
struct Loaded {
    addresses: Range<u64>,
    debug: DebugInfo,
}

/// Turns backtraces into source lines, once each.
pub struct Stacks {
    object: PathBuf,
    loaded: OnceCell<Loaded>,
    stacks: FxHashMap<Backtrace, Stack>,
}

impl Stacks {
    pub fn new(object: PathBuf) -> Self {
        Self { object, loaded: OnceCell::new(), stacks: FxHashMap::default() }
    }

    pub fn stack(&mut self, backtrace: &Backtrace, files: &UserFiles) -> Stack {
        if let Some(stack) = self.stacks.get(backtrace) {
            return stack.clone();
        }
        let scopes = self.scopes(backtrace, files);
        let mut lines: Vec<_> =
            scopes.iter().flat_map(|scopes| &**scopes).flat_map(|scope| scope.line.clone()).collect();
        lines.dedup();
        self.stacks.entry(backtrace.clone()).or_insert(lines.into()).clone()
    }

    /// Whether the thread is inside a call to Thrust.
    pub fn is_in_thrust(&self, backtrace: &Backtrace, files: &UserFiles) -> bool {
        self.scopes(backtrace, files).iter().any(|scopes| scopes.iter().any(|scope| scope.is_thrusts))
    }

    /// For each frame that lies in the user's object, the functions that it is part of.
    fn scopes(&self, backtrace: &Backtrace, files: &UserFiles) -> Vec<Arc<[Scope]>> {
        let Some(Loaded { addresses, debug }) = self.loaded() else { return Vec::new() };
        let own = backtrace.0.iter().map(|&address| address as u64).filter(|address| addresses.contains(address));
        own.map(|address| debug.scopes(address - addresses.start, files)).collect()
    }

    /// The program's variables, as they are in the call that this thread is making.
    pub fn objects<'a>(&'a self, files: &'a UserFiles) -> Option<Objects<'a>> {
        self.loaded().map(|loaded| Objects::new(&loaded.debug, files, loaded.addresses.clone()))
    }

    fn loaded(&self) -> Option<&Loaded> {
        self.loaded.get().or_else(|| self.load().map(|loaded| self.loaded.get_or_init(|| loaded)))
    }

    /// Asks the loader rather than the object's handle, since static constructors run before there is one.
    fn load(&self) -> Option<Loaded> {
        type Search<'a> = (&'a [u8], Option<Range<u64>>);
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object truly, and passes `search` through.
            unsafe {
                let (object, (path, found)) = (&*object, &mut *search.cast::<Search>());
                if CStr::from_ptr(object.dlpi_name).to_bytes() == *path {
                    let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
                    let size = segments.iter().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
                    *found = Some(object.dlpi_addr..object.dlpi_addr + size);
                }
                found.is_some().into()
            }
        }
        let mut search: Search = (self.object.as_os_str().as_bytes(), None);
        // SAFETY: `visit` is given what it expects.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        Some(Loaded { addresses: search.1?, debug: DebugInfo::load(&self.object)? })
    }
}
