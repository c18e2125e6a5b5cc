//! Splits the C++ of a formula or a step into tokens.

use std::sync::LazyLock;

use regex::Regex;

/// The most characters in a formula or a step, which also bounds how deep they nest.
const LONGEST: usize = 200;

/// `--` and `++` are tokens that nothing accepts, because C++ would not read them as two signs.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[0-9.]+[eE][+-][0-9]+f?|[0-9A-Za-z_.]+|<<<|>>>|--|\+\+|[^[:space:]]").expect("the pattern is valid")
});

/// What is left of a text, to be read from the front.
pub(super) struct Tokens<'t> {
    reversed: Vec<&'t str>,
}

impl<'t> Tokens<'t> {
    /// Reads the whole of `text` with `read`.
    pub fn parse<T>(text: &'t str, read: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        if text.len() > LONGEST {
            return Err(format!("this is longer than the limit of {LONGEST} characters"));
        }
        let mut tokens = Self { reversed: split(text) };
        tokens.reversed.reverse();
        let read = read(&mut tokens)?;
        if tokens.reversed.is_empty() { Ok(read) } else { Err(tokens.expected("nothing more")) }
    }

    /// The next token, which is empty at the end.
    pub fn peek(&self) -> &'t str {
        self.reversed.last().copied().unwrap_or_default()
    }

    pub fn take(&mut self) -> &'t str {
        self.reversed.pop().unwrap_or_default()
    }

    /// Takes the next token if it is this one.
    pub fn accept(&mut self, token: &str) -> bool {
        self.reversed.pop_if(|next| *next == token).is_some()
    }

    /// Takes the tokens of `phrase` if they all come next.
    pub fn accept_all(&mut self, phrase: &str) -> bool {
        let mut wanted = split(phrase);
        wanted.reverse();
        let follows = self.reversed.ends_with(&wanted);
        if follows {
            self.reversed.truncate(self.reversed.len() - wanted.len());
        }
        follows
    }

    pub fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.accept(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// Takes the next token if `meaning` knows it; otherwise `wanted` says what should be there.
    pub fn choose<T>(&mut self, wanted: &str, meaning: impl FnOnce(&'t str) -> Option<T>) -> Result<T, String> {
        let chosen = meaning(self.peek()).ok_or_else(|| self.expected(wanted))?;
        self.take();
        Ok(chosen)
    }

    /// Reads with `read`, and then the token that must follow.
    pub fn until<T>(&mut self, end: &str, read: impl FnOnce(&mut Self) -> Result<T, String>) -> Result<T, String> {
        let read = read(self)?;
        self.expect(end).map(|()| read)
    }

    pub fn expected(&self, wanted: &str) -> String {
        match self.peek() {
            "" => format!("expected {wanted}, but nothing follows"),
            found => format!("expected {wanted}, found `{found}`"),
        }
    }
}

/// Whether `code` has the tokens of `phrase`, one after another.
pub(super) fn mentions(code: &str, phrase: &str) -> bool {
    let [code, phrase] = [code, phrase].map(split);
    code.windows(phrase.len()).any(|tokens| tokens == phrase)
}

fn split(text: &str) -> Vec<&str> {
    TOKEN.find_iter(text).map(|token| token.as_str()).collect()
}
