//! The step in which host code itself reads and writes memory: an assignment, perhaps in a loop.

use super::data::{Data, MOST_ELEMENTS};
use super::formula::{Formula, NO_INDEX, Place};
use super::tokens::Tokens;

/// `PLACE = FORMULA`, alone or after `for (int i = 0; i < ROUNDS; i++)`.
#[derive(Clone, Debug)]
pub(super) struct HostAssignment {
    rounds: Option<u32>,
    pub to: Place,
    pub value: Formula,
}

impl HostAssignment {
    /// Whether a step that starts with this token is one.
    pub fn starts_with(token: &str, data: &Data) -> bool {
        matches!(token, "for" | "*") || data.array(token).is_some()
    }

    pub fn parse(tokens: &mut Tokens, data: &Data) -> Result<Self, String> {
        let rounds = if tokens.peek() == "for" { Some(rounds(tokens, data)?) } else { None };
        let to = tokens.until("=", |tokens| Place::parse(tokens, data))?;
        let value = Formula::parse(tokens, data)?;
        if rounds.is_none() && (to.index.uses_index() || value.uses_index()) {
            return Err(NO_INDEX.into());
        }
        Ok(Self { rounds, to, value })
    }

    /// The value of `i` each time that it runs.
    pub fn indices(&self) -> impl Iterator<Item = Option<u32>> {
        (0..self.rounds.unwrap_or(1)).map(|index| self.rounds.and(Some(index)))
    }

    /// The array whose device memory it copies to the host, element for element, if it does just that.
    pub fn fetches(&self) -> Option<usize> {
        let Formula::Place(from) = &self.value else { return None };
        (from.on_device && !self.to.on_device && from.index == self.to.index).then_some(from.array)
    }
}

fn rounds(tokens: &mut Tokens, data: &Data) -> Result<u32, String> {
    let other_form = || "a loop starts with `for (int i = 0; i < COUNT; i++)`".to_owned();
    tokens.accept_all("for (int i = 0; i <").then_some(()).ok_or_else(other_form)?;
    let rounds: u32 = Formula::constant(tokens, data)?.whole()?;
    (tokens.accept_all("; i++)") || tokens.accept_all("; ++i)")).then_some(()).ok_or_else(other_form)?;
    match rounds as usize {
        ..=MOST_ELEMENTS => Ok(rounds),
        _ => Err(format!("a loop has at most {MOST_ELEMENTS} rounds")),
    }
}
