//! Splits PTX into tokens, one at a time.

use std::fmt;

use crate::ptx::ParseError;

pub(super) type Parsed<T> = Result<T, ParseError>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'t> {
    /// A name with any dotted suffixes: `%tid.x`, `ld.shared::cta.f32`.
    Word(&'t str),
    /// `.reg`, without the dot.
    Dotted(&'t str),
    Number(&'t str),
    /// A string, without its quotes.
    Quoted(&'t str),
    Mark(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) => write!(f, "`{text}`"),
            Self::Dotted(text) => write!(f, "`.{text}`"),
            Self::Quoted(_) => f.write_str("a string"),
            Self::Mark(mark) => write!(f, "`{}`", mark.escape_debug()),
            Self::End => f.write_str("the end"),
        }
    }
}

/// A text, with one token of it in view.
pub(super) struct Tokens<'t> {
    text: &'t str,
    pub token: Token<'t>,
    /// Where the token in view starts and ends.
    start: usize,
    end: usize,
}

fn continues_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Self {
        let mut tokens = Self { text, token: Token::End, start: 0, end: 0 };
        tokens.advance();
        tokens
    }

    /// Takes the token in view.
    pub fn advance(&mut self) -> Token<'t> {
        self.skip_blanks();
        self.start = self.end;
        let next = self.scan();
        std::mem::replace(&mut self.token, next)
    }

    fn byte(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.end + ahead).copied().unwrap_or(0)
    }

    fn skip_past(&mut self, opening: usize, closing: &str) {
        let from = self.end + opening;
        self.end = self.text[from..].find(closing).map_or(self.text.len(), |at| from + at + closing.len());
    }

    fn skip_blanks(&mut self) {
        loop {
            match self.byte(0) {
                byte if byte.is_ascii_whitespace() => self.end += 1,
                b'/' if self.byte(1) == b'/' => self.skip_past(2, "\n"),
                b'/' if self.byte(1) == b'*' => self.skip_past(2, "*/"),
                _ => return,
            }
        }
    }

    /// Passes the rest of a name, and if `dotted`, its suffixes.
    fn skip_name(&mut self, dotted: bool) {
        loop {
            match self.byte(0) {
                byte if continues_name(byte) => self.end += 1,
                b'.' if dotted && continues_name(self.byte(1)) => self.end += 1,
                b':' if self.byte(1) == b':' => self.end += 2,
                _ => return,
            }
        }
    }

    fn scan(&mut self) -> Token<'t> {
        let Some(first) = self.text[self.end..].chars().next() else { return Token::End };
        self.end += first.len_utf8();
        match first {
            '0'..='9' => {
                let decimal = !self.byte(0).is_ascii_alphabetic() || matches!(self.byte(0), b'e' | b'E');
                while continues_name(self.byte(0)) || self.byte(0) == b'.' {
                    let signed_exponent = matches!(self.byte(0), b'e' | b'E') && matches!(self.byte(1), b'+' | b'-');
                    self.end += if decimal && signed_exponent { 2 } else { 1 };
                }
                Token::Number(&self.text[self.start..self.end])
            }
            '%' if !continues_name(self.byte(0)) => Token::Mark(first),
            'a'..='z' | 'A'..='Z' | '_' | '$' | '%' => {
                self.skip_name(true);
                Token::Word(&self.text[self.start..self.end])
            }
            '.' if continues_name(self.byte(0)) => {
                self.skip_name(false);
                Token::Dotted(&self.text[self.start + 1..self.end])
            }
            '"' => {
                self.skip_past(0, "\"");
                let rest = &self.text[self.start + 1..self.end];
                Token::Quoted(rest.strip_suffix('"').unwrap_or(rest))
            }
            mark => Token::Mark(mark),
        }
    }

    pub fn error(&self, problem: impl Into<String>) -> ParseError {
        let line = self.text[..self.start].bytes().filter(|&byte| byte == b'\n').count() + 1;
        ParseError { line: line as u32, problem: problem.into() }
    }

    pub fn unexpected(&self, wanted: &str) -> ParseError {
        self.error(format!("expected {wanted}, found {}", self.token))
    }

    /// Takes the token in view if it is this one.
    pub fn take(&mut self, token: Token<'_>) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    pub fn eat(&mut self, mark: char) -> bool {
        self.take(Token::Mark(mark))
    }

    pub fn expect(&mut self, mark: char) -> Parsed<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    /// Takes the token in view if `read` makes something of it.
    pub fn read<T>(&mut self, read: impl FnOnce(Token<'t>) -> Option<T>) -> Option<T> {
        let value = read(self.token)?;
        self.advance();
        Some(value)
    }

    /// Takes a directive that names a variant of `T`.
    pub fn keyword<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.read(|token| if let Token::Dotted(name) = token { name.parse().ok() } else { None })
    }

    pub fn word(&mut self) -> Parsed<&'t str> {
        self.read(|token| if let Token::Word(word) = token { Some(word) } else { None })
            .ok_or_else(|| self.unexpected("a name"))
    }

    /// Takes a word that can be declared.
    pub fn name(&mut self) -> Parsed<&'t str> {
        match self.token {
            Token::Word(word) if word.contains(['.', ':']) || matches!(word, "_" | "WARP_SZ") => {
                Err(self.unexpected("a plain name"))
            }
            _ => self.word(),
        }
    }

    /// Whether the token in view is directly followed by `mark`.
    pub fn followed_by(&self, mark: u8) -> bool {
        self.byte(0) == mark
    }

    /// Takes everything through the next `mark`, and returns the text before it.
    pub fn through(&mut self, mark: char) -> Parsed<&'t str> {
        let start = self.start;
        while self.token != Token::Mark(mark) {
            if self.advance() == Token::End {
                return Err(self.unexpected(&format!("`{mark}`")));
            }
        }
        let text = &self.text[start..self.start];
        self.advance();
        Ok(text)
    }

    /// Drops the token in view and the rest of its line.
    pub fn skip_line(&mut self) {
        self.skip_past(0, "\n");
        self.advance();
    }
}
