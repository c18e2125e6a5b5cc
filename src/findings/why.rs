//! The question that `--why` asks, and its answer.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::evidence::Location;

/// An element of a buffer, as in `d_out[96]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ElementName {
    /// The buffer's name in the account.
    pub buffer: String,
    /// Without one, the first element is meant.
    pub index: Option<u64>,
}

impl FromStr for ElementName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected a buffer's name and a whole number, as in 'd_out[96]'";
        let (buffer, index) = match text.trim().strip_suffix(']').map(|open| open.rsplit_once('[').ok_or(EXPECTED)) {
            Some(parts) => {
                parts.and_then(|(buffer, index)| Ok((buffer, Some(index.trim().parse().or(Err(EXPECTED))?))))?
            }
            None => (text, None),
        };
        let is_name = !buffer.trim().is_empty() && buffer.matches('[').count() == buffer.matches(']').count();
        is_name.then(|| Self { buffer: buffer.trim().into(), index }).ok_or(EXPECTED)
    }
}

impl fmt::Display for ElementName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.buffer)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}

/// How an element came by the value that it held last.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ElementHistory {
    pub element: String,
    pub value: Option<String>,
    /// Latest first.
    pub steps: Vec<HistoryStep>,
    /// Why there is no value and no steps, if there are none.
    pub problem: Option<String>,
}

/// What one source line did to a value.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HistoryStep {
    pub location: Option<Location>,
    /// The value after the step. `None` for one that stands for steps left out.
    pub value: Option<String>,
    /// Code in it stands between backticks.
    pub what: String,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn the_last_brackets_hold_the_index() {
        assert_eq!(" rows[1] [ 7 ]".parse(), Ok(ElementName { buffer: "rows[1]".into(), index: Some(7) }));
        assert_eq!("total".parse(), Ok(ElementName { buffer: "total".into(), index: None }));
        assert!(["", "[3]", "a[", "a]", "a[i]", "a[-1]"].iter().all(|text| text.parse::<ElementName>().is_err()));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_parses_prints_as_the_same_element(text in r"[a-c \[\]0-9é.-]{0,10}") {
            if let Ok(element) = text.parse::<ElementName>() {
                prop_assert_eq!(element.to_string().parse(), Ok(element));
            }
        }
    }
}
