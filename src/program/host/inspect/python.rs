//! The lines of Python that a thread is in, through the interpreter's C interface as it has been since Python 3.9.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{Arc, LazyLock, Mutex};

use libloading::os::unix::Library;
use rustc_hash::FxHashMap;

use crate::program::host::threads::locked;
use crate::program::source::is_installed;

type PyObject = *mut c_void;

/// Declares the interpreter's functions.
macro_rules! functions {
    ($($name:ident($($parameter:ty),*) $(-> $result:ty)?;)*) => {
        #[expect(non_snake_case)]
        struct Interpreter {
            $($name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        /// The interpreter that this process is, or has loaded by the time of its first CUDA call.
        static INTERPRETER: LazyLock<Option<Interpreter>> = LazyLock::new(|| {
            let process = Library::this();
            // SAFETY: each type is that of the function in Python's headers.
            unsafe { Some(Interpreter { $($name: *process.get(stringify!($name)).ok()?,)* }) }
        });
    };
}

functions! {
    Py_IsInitialized() -> c_int;
    Py_DecRef(PyObject);
    PyGILState_GetThisThreadState() -> PyObject;
    PyGILState_Ensure() -> c_int;
    PyGILState_Release(c_int);
    PyErr_Fetch(*mut PyObject, *mut PyObject, *mut PyObject);
    PyErr_Restore(PyObject, PyObject, PyObject);
    PyThreadState_GetFrame(PyObject) -> PyObject;
    PyFrame_GetBack(PyObject) -> PyObject;
    PyFrame_GetCode(PyObject) -> PyObject;
    PyFrame_GetLineNumber(PyObject) -> c_int;
    PyObject_GetAttrString(PyObject, *const c_char) -> PyObject;
    PyUnicode_AsUTF8AndSize(PyObject, *mut isize) -> *const c_char;
}

/// The path of a file, and a line in it.
pub type PythonLine = (Arc<str>, u32);

/// Every line that has been met, and the number of each.
#[derive(Default)]
struct KnownLines {
    all: Vec<PythonLine>,
    numbers: FxHashMap<PythonLine, usize>,
}

static LINES: LazyLock<Mutex<KnownLines>> = LazyLock::new(Mutex::default);

/// Whether this process runs Python.
pub fn is_host() -> bool {
    INTERPRETER.is_some()
}

/// The line that [`frames`] gave this number.
pub fn line(number: usize) -> Option<PythonLine> {
    locked(&LINES).all.get(number).cloned()
}

/// A number for the line of each of this thread's frames, innermost first, but for those in installed packages.
///
/// This waits for the interpreter's lock, so the caller must hold no lock that another thread may want.
pub fn frames() -> Vec<usize> {
    // SAFETY: the functions are the interpreter's.
    let found = INTERPRETER.as_ref().map(|python| unsafe { python.frames() }).unwrap_or_default();
    if found.is_empty() {
        return Vec::new();
    }
    let KnownLines { all, numbers } = &mut *locked(&LINES);
    let number = |line: PythonLine| {
        *numbers.entry(line).or_insert_with_key(|line| {
            all.push(line.clone());
            all.len() - 1
        })
    };
    found.into_iter().map(number).collect()
}

impl Interpreter {
    /// # Safety
    /// The functions must be those of this process's interpreter.
    unsafe fn frames(&self) -> Vec<PythonLine> {
        let mut lines = Vec::new();
        // SAFETY: objects are used only with the interpreter's lock held, and each new reference is given back.
        unsafe {
            let thread =
                if (self.Py_IsInitialized)() != 0 { (self.PyGILState_GetThisThreadState)() } else { null_mut() };
            if thread.is_null() {
                return lines;
            }
            let lock = (self.PyGILState_Ensure)();
            // Buffers are also freed while an exception is on its way.
            let [mut kind, mut value, mut traceback] = [null_mut(); 3];
            (self.PyErr_Fetch)(&mut kind, &mut value, &mut traceback);
            let mut frame = (self.PyThreadState_GetFrame)(thread);
            while !frame.is_null() {
                lines.extend(self.file_of(frame).map(|file| (file, (self.PyFrame_GetLineNumber)(frame).max(0) as u32)));
                let caller = (self.PyFrame_GetBack)(frame);
                (self.Py_DecRef)(std::mem::replace(&mut frame, caller));
            }
            (self.PyErr_Restore)(kind, value, traceback);
            (self.PyGILState_Release)(lock);
        }
        lines
    }

    /// # Safety
    /// `frame` must be a frame, and the interpreter's lock held.
    unsafe fn file_of(&self, frame: PyObject) -> Option<Arc<str>> {
        // SAFETY: passed on from the caller. The text lives as long as its object.
        unsafe {
            let code = (self.PyFrame_GetCode)(frame);
            let name = (self.PyObject_GetAttrString)(code, c"co_filename".as_ptr());
            let text = if name.is_null() { std::ptr::null() } else { (self.PyUnicode_AsUTF8AndSize)(name, null_mut()) };
            let path = (!text.is_null()).then(|| CStr::from_ptr(text).to_string_lossy());
            let path = path.filter(|path| !path.starts_with('<') && !is_installed(Path::new(&**path))).map(Arc::from);
            [name, code].into_iter().for_each(|object| (self.Py_DecRef)(object));
            path
        }
    }
}
