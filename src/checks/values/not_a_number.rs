//! `not-a-number`: infinity or NaN that a kernel computed reaches the host.

use super::chain::{Chain, Source};
use super::delivery::{Context, Delivery};
use super::operand::Reason;
use super::scan::Occurrences;
use super::zero;
use crate::checks::source::Sources;
use crate::checks::words::{list, name};
use crate::evidence::{Location, NonFinite};
use crate::findings::{Cause, Finding, Mode, Severity, amount};

const EXPONENTIALS: &str = "keep the exponent small: in a softmax, subtract the largest value first";
const AT_ZERO: &str = "test for 0 first, as for a body's distance to itself, or add a small number to the argument";
const DOMAIN: &str = "test or clamp the argument first: rounding can take it just outside the function's domain";

/// The math function that a line calls, and what to do about it. This only colours the finding.
fn function_on(location: &Location, sources: &Sources) -> Option<(String, &'static str)> {
    let advice = |word: &str| {
        let stem = word.trim_start_matches('_');
        match stem.strip_suffix('f').unwrap_or(stem) {
            "exp" | "exp2" | "exp10" | "expm1" | "sinh" | "cosh" | "tgamma" => Some(EXPONENTIALS),
            "log" | "log2" | "log10" | "log1p" | "pow" | "acos" | "asin" | "acosh" | "atanh" | "fmod" => Some(DOMAIN),
            "sqrt" => Some(DOMAIN),
            "rsqrt" => Some(AT_ZERO),
            _ => None,
        }
    };
    let text = sources(&location.file)?;
    let line = text.lines().nth(location.line.checked_sub(1)? as usize)?;
    let before_parentheses = line.rsplit('(').skip(1);
    let words =
        before_parentheses.filter_map(|part| part.rsplit(|each: char| !each.is_alphanumeric() && each != '_').next());
    let mut called: Vec<_> = words.filter_map(|word| Some((word.to_owned(), advice(word)?))).collect();
    called.dedup();
    called.pop().filter(|_| called.is_empty())
}

/// "3 NaNs and 1 infinity".
fn tally(found: &[Occurrences]) -> String {
    let count = |kind| found.iter().filter(|each| each.value.non_finite() == Some(kind)).map(|each| each.count).sum();
    let parts = match [NonFinite::NaN, NonFinite::Infinity].map(count) {
        [nan, 1] => [(nan, amount(nan, "NaN")), (1, "1 infinity".into())],
        [nan, infinite] => [(nan, amount(nan, "NaN")), (infinite, format!("{infinite} infinities"))],
    };
    list(&parts.into_iter().filter(|part| part.0 > 0).map(|part| part.1).collect::<Vec<_>>())
}

/// `chain` is the history of one of the values `found`. `None` if the program itself supplied it.
pub(super) fn finding(chain: &Chain, found: &[Occurrences], delivery: &Delivery, context: &Context) -> Option<Finding> {
    let opening = format!("{} comes back with {}", name(delivery.buffer), tally(found));
    let count = found.iter().map(|each| each.count).sum();
    let Some((index, reason)) = chain.non_finite else {
        let is_nan = chain.links.last()?.value.non_finite() == Some(NonFinite::NaN);
        let is_float = context.history.of(delivery.buffer.id).first_stores[NonFinite::NaN].is_some();
        let finding = Finding::error(Mode::NotANumber, opening)
            .rated(Severity::Note)
            .times(count)
            .note("where it arose could not be traced, so it may be a NaN that the program supplied")
            .fix(format!("{} to see where it arises", delivery.why(chain)));
        let is_open = is_nan && is_float && matches!(chain.source, Source::Lost);
        return is_open.then(|| delivery.illustrate(finding, chain, chain.earliest_line()));
    };
    let function = chain.links[index].location.as_ref().and_then(|line| function_on(line, context.sources));
    let cause = match (reason, &function) {
        (Reason::DivisionByZero, _) if chain.links[index].value.non_finite() == Some(NonFinite::NaN) => {
            Some(Cause::ZeroOverZero)
        }
        (Reason::Function, Some((function, _))) => Some(Cause::OutsideDomain { function: function.to_string() }),
        _ => None,
    };
    let (summary, fix) = match (reason, function) {
        (Reason::DivisionByZero, _) => {
            ("a division by zero".into(), "test the divisor first, and decide what the result should be when it is 0")
        }
        (Reason::Function | Reason::Overflow, Some((function, EXPONENTIALS))) => {
            (format!("`{function}` overflows"), EXPONENTIALS)
        }
        (Reason::Function, Some((function, fix))) => (format!("`{function}` has no finite value here"), fix),
        (Reason::Function, None) => ("a function has no finite value here".into(), DOMAIN),
        (Reason::Indeterminate, _) => (
            "arithmetic on an infinity has no answer".into(),
            "treat the infinite case apart: `inf - inf`, `inf / inf` and `0 * inf` are all NaN",
        ),
        _ => (
            "a result overflows".into(),
            "rescale the values or use a wider type; if they grow from step to step, take smaller steps",
        ),
    };
    let finding =
        Finding::error(Mode::NotANumber, format!("{opening}: {summary}")).rated(Severity::Warning).times(count);
    let zero = zero::cause(chain, context).filter(|_| chain.links.last().is_some_and(|link| link.value.is_zero()));
    let zero =
        zero.filter(|_| matches!(chain.source, Source::Argument(_) | Source::Unwritten(_)) || chain.zero.is_some());
    let notes = zero.map(|zero| format!("the 0 arises because {}", zero.summary));
    Some(delivery.illustrate(finding, chain, index).notes(notes).caused_by(cause).fix(fix))
}
