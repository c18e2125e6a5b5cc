//! Finds the lines of the user's own code that a thread is in.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use addr2line::Loader;
use rustc_hash::FxHashMap;

use super::names;
use crate::evidence::{Location, Stack};
use crate::program::source::UserFiles;

/// The innermost frames that are looked at.
const DEPTH: usize = 64;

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

/// The user's object in memory, with its line tables.
struct Loaded {
    addresses: Range<usize>,
    lines: Loader,
}

/// Turns backtraces into source lines, once each.
pub struct Stacks {
    object: PathBuf,
    loaded: Option<Loaded>,
    stacks: FxHashMap<Backtrace, Stack>,
    names: FxHashMap<Backtrace, Option<String>>,
    /// The calls on each line that have allocated, in the order they first did.
    allocations: FxHashMap<Location, Vec<usize>>,
}

impl Stacks {
    pub fn new(object: PathBuf) -> Self {
        let (stacks, names, allocations) = Default::default();
        Self { object, loaded: None, stacks, names, allocations }
    }

    pub fn stack(&mut self, backtrace: &Backtrace, files: &UserFiles) -> Stack {
        if let Some(stack) = self.stacks.get(backtrace) {
            return stack.clone();
        }
        let mut lines: Vec<_> = self.frames(backtrace, files).into_iter().map(|(_, line)| line).collect();
        lines.dedup();
        self.stacks.entry(backtrace.clone()).or_insert(lines.into()).clone()
    }

    /// The name that the source gives to the pointer that an allocation at `backtrace` fills.
    pub fn name(&mut self, backtrace: &Backtrace, files: &UserFiles) -> Option<String> {
        if let Some(name) = self.names.get(backtrace) {
            return name.clone();
        }
        let frames = self.frames(backtrace, files);
        let sites = frames.into_iter().filter_map(|(address, location)| {
            let text = files.text(&location.file)?;
            let line = location.line as usize;
            let calls = self.allocations.entry(location).or_default();
            if !calls.contains(&address) {
                calls.push(address);
            }
            let earlier = calls.iter().filter(|&&call| call < address).count();
            Some(names::Site::new(&text, line, earlier))
        });
        let name = names::of_pointer(sites);
        self.names.entry(backtrace.clone()).or_insert(name).clone()
    }

    fn frames(&mut self, backtrace: &Backtrace, files: &UserFiles) -> Vec<(usize, Location)> {
        if self.loaded.is_none() {
            self.loaded = self.load();
        }
        let Some(Loaded { addresses, lines }) = &self.loaded else { return Vec::new() };
        let mut found = Vec::new();
        for &address in backtrace.0.iter().filter(|address| addresses.contains(address)) {
            let Ok(mut inlined) = lines.find_frames((address - addresses.start) as u64) else { continue };
            while let Ok(Some(frame)) = inlined.next() {
                found.extend(frame.location.and_then(|at| Some((address, files.locate(at.file?, at.line?)?))));
            }
        }
        found
    }

    /// Asks the loader rather than the object's handle, since static constructors run before there is one.
    fn load(&self) -> Option<Loaded> {
        type Search<'a> = (&'a [u8], Option<Range<usize>>);
        unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, search: *mut c_void) -> c_int {
            // SAFETY: the loader describes an object truly, and passes `search` through.
            unsafe {
                let (object, (path, found)) = (&*object, &mut *search.cast::<Search>());
                if CStr::from_ptr(object.dlpi_name).to_bytes() == *path {
                    let segments = std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into());
                    let size = segments.iter().map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
                    *found = Some(object.dlpi_addr as usize..(object.dlpi_addr + size) as usize);
                }
                found.is_some().into()
            }
        }
        let mut search: Search = (self.object.as_os_str().as_bytes(), None);
        // SAFETY: `visit` is given what it expects.
        unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut search).cast()) };
        Some(Loaded { addresses: search.1?, lines: Loader::new(&self.object).ok()? })
    }
}
