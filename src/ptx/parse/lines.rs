//! Turns `.file` and `.loc` into stacks of the user's lines.

use rustc_hash::FxHashMap;

use super::tokens::{Parsed, Token, Tokens};
use crate::evidence::{Location, Stack};

/// The most frames kept of a stack, from the innermost.
const MAX_FRAMES: usize = 64;

/// The file number, line and column of a `.loc`.
type Position = [u32; 3];

pub(super) struct Lines<'t> {
    paths: FxHashMap<u32, String>,
    locate: &'t dyn Fn(&str, u32) -> Option<Location>,
    located: FxHashMap<(u32, u32), Option<Location>>,
    /// `inlined_at` names only a position, and means the latest `.loc` there, with its own callers.
    latest: FxHashMap<Position, Stack>,
    /// The stack of the next instruction.
    pub current: Stack,
}

/// nvcc writes each byte of a path that is not ASCII as a backslash and three octal digits.
fn unescaped(path: &str) -> String {
    let mut pieces = path.split('\\');
    let mut bytes = Vec::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        match piece.split_at_checked(3).and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([byte].iter().chain(rest.as_bytes())),
            None => bytes.extend(b"\\".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

impl<'t> Lines<'t> {
    /// Reads the `.file` lines, which nvcc puts after the code that uses them.
    pub fn new(text: &'t str, locate: &'t dyn Fn(&str, u32) -> Option<Location>) -> Self {
        let file = |(at, directive): (usize, &str)| {
            let mut tokens = Tokens::new(text[at + directive.len()..].lines().next()?);
            let number = tokens.count().ok()?;
            if let Token::Quoted(path) = tokens.token { Some((number, unescaped(path))) } else { None }
        };
        let paths = text.match_indices(".file").filter_map(file).collect();
        Self { paths, locate, located: FxHashMap::default(), latest: FxHashMap::default(), current: Stack::default() }
    }

    pub fn begin_function(&mut self) {
        self.latest.clear();
        self.current = Stack::default();
    }

    fn frame(&mut self, [file, line, _]: Position) -> Option<Location> {
        let locate = || (self.locate)(self.paths.get(&file).filter(|_| line != 0)?, line);
        self.located.entry((file, line)).or_insert_with(locate).clone()
    }

    /// Reads what follows `.loc`, and says whether it names a line.
    pub fn read(&mut self, tokens: &mut Tokens<'_>) -> Parsed<bool> {
        let position = |tokens: &mut Tokens<'_>| Ok([tokens.count()?, tokens.count()?, tokens.count()?]);
        let here: Position = position(tokens)?;
        let mut callers = None;
        while tokens.eat(',') {
            if tokens.word()? == "inlined_at" {
                let call = position(tokens)?;
                callers =
                    Some(self.latest.get(&call).cloned().unwrap_or_else(|| self.frame(call).into_iter().collect()));
            } else {
                tokens.advance();
                tokens.offset()?;
            }
        }
        // Line 0 marks code that the compiler merged or moved. It stays with the line before.
        let named = here[1] != 0;
        let frames = callers.as_deref().unwrap_or_default();
        if named || !self.current.ends_with(frames) {
            self.current = match self.frame(here) {
                Some(frame) => std::iter::once(frame).chain(frames.iter().cloned()).take(MAX_FRAMES).collect(),
                None => callers.unwrap_or_default(),
            };
        }
        self.latest.insert(here, self.current.clone());
        Ok(named)
    }
}
