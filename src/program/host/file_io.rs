//! The program's file reads and writes, which the link sends here.
//!
//! A system call does not fault on a page that the guard has closed: it fails. So the guard looks at
//! the buffer first, and gets out of the way.

use std::ffi::{c_int, c_void};

use libc::FILE;

use super::stacks::Backtrace;
use super::state::Host;
use super::{cxx, guard};
use crate::evidence::Address;

fn lend(start: *const c_void, size: usize, write: bool) {
    if guard::is_up() && !Host::is_locked_here() {
        let backtrace = Backtrace::walk(None);
        Host::with(|host| {
            if let Some(reserved) = host.guard.lend(start as u64..(start as u64).saturating_add(size as u64), write) {
                host.report_access(Address(reserved), write, &backtrace);
            }
        });
    }
}

/// Defines `__wrap_NAME` to lend a buffer, and then to call `$real`.
macro_rules! wrap {
    ($($name:ident($($parameter:ident: $type:ty),*) lends $lent:expr => $real:expr;)*) => {$(
        #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
        #[allow(non_snake_case)]
        unsafe extern "C-unwind" fn $name($($parameter: $type),*) -> isize {
            let (start, size, write) = $lent;
            lend(start, size, write);
            // SAFETY: the arguments are the program's own, for this very function.
            unsafe { $real($($parameter),*) as isize }
        }
    )*};
}

type Bytes = *mut c_void;

wrap! {
    read(file: c_int, to: Bytes, size: usize) lends (to, size, true) => libc::read;
    write(file: c_int, from: Bytes, size: usize) lends (from, size, false) => libc::write;
    fread(to: Bytes, size: usize, count: usize, file: *mut FILE) lends (to, size.saturating_mul(count), true) => libc::fread;
    fwrite(from: Bytes, size: usize, count: usize, file: *mut FILE) lends (from, size.saturating_mul(count), false) => libc::fwrite;
    _ZNSi4readEPcl(stream: usize, to: Bytes, size: usize) lends (to, size, true) => stream_method("_ZNSi4readEPcl");
    _ZNSo5writeEPKcl(stream: usize, from: Bytes, size: usize) lends (from, size, false) => stream_method("_ZNSo5writeEPKcl");
}

type StreamMethod = unsafe extern "C-unwind" fn(usize, Bytes, usize) -> usize;

/// `std::istream::read` or `std::ostream::write`.
fn stream_method(symbol: &str) -> StreamMethod {
    // SAFETY: both methods take a buffer and a size, and return their stream.
    unsafe { cxx::from_cpp_library(symbol) }.expect("a program that uses C++ streams has loaded their library")
}
