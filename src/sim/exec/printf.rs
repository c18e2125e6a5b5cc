//! A kernel's `printf`, whose arguments lie packed in a buffer.

use std::sync::LazyLock;

use fish_printf::{Arg, printf_c_locale};
use regex::bytes::{Captures, Regex};

use super::builtin::View;
use crate::sim::memory;

/// Flags, width and precision; size; and type. Numbers are short, so that no one call floods the output.
static CONVERSION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)%([-+ #0]*(?:\*|\d{0,4})(?:\.(?:\*|\d{0,4}))?)(hh|h|ll|l|z|j|t)?([diouxXcspeEfFgGaA%])")
        .expect("the pattern is valid")
});

/// The text, and the number of arguments that it took.
pub fn format(format: &[u8], arguments: u64, view: &View) -> (Vec<u8>, u64) {
    let buffer = view.bytes(arguments).unwrap_or_default();
    let (mut end, mut count) = (0usize, 0);
    let mut next = |size: usize| {
        let start = end.next_multiple_of(size);
        (end, count) = (start + size, count + 1);
        buffer.get(start..end).map_or(0, memory::number)
    };
    let text = CONVERSION.replace_all(format, |found: &Captures| {
        let (layout, size, mut kind) = (latin1(&found[1]), found.get(2).map(|size| size.as_bytes()), found[3][0]);
        let stars = layout.matches('*').map(|_| Arg::SInt((next(4) as i32).clamp(-9999, 9999).into(), 32));
        let mut values: Vec<_> = stars.collect();
        let bits = match size {
            Some(b"hh") => 8,
            Some(b"h") => 16,
            Some(_) => 64,
            None => 32,
        };
        let mut integer = || next(if bits == 64 { 8 } else { 4 }) << (64 - bits);
        values.push(match kind {
            b'%' => return b"%".to_vec(),
            b'd' | b'i' => Arg::SInt(integer() as i64 >> (64 - bits), bits),
            b'o' | b'u' | b'x' | b'X' => Arg::UInt(integer() >> (64 - bits)),
            b'c' | b's' | b'p' => Arg::String(match std::mem::replace(&mut kind, b's') {
                b'c' => latin1(&[next(4) as u8]),
                b's' => latin1(view.string(next(8)).unwrap_or(b"(null)")),
                _ => Some(next(8))
                    .filter(|&pointer| pointer != 0)
                    .map_or("(nil)".into(), |pointer| format!("{pointer:#x}")),
            }),
            _ => Arg::Float(f64::from_bits(next(8))),
        });
        let mut text = String::new();
        match printf_c_locale(&mut text, format!("%{layout}{}", char::from(kind)).as_str(), &mut values) {
            Ok(_) => text.chars().map(|character| character as u8).collect(),
            Err(_) => found[0].to_vec(),
        }
    });
    (text.into_owned(), count)
}

/// One character for each byte, so that widths count bytes as they do in C.
fn latin1(bytes: &[u8]) -> String {
    bytes.iter().copied().map(char::from).collect()
}
