//! Places where the host must wait for the device.

use super::arguments;
use super::case::{Candidate, Case};
use crate::findings::Cause;
use crate::fix::syntax::{Launch, Node, Transfer};

/// Turns a query whose answer is dropped into a wait.
pub fn instead_of_query(case: &Case) -> Option<Candidate> {
    let mut statements = case.statements();
    let (user, work) = (statements.next()?, statements.next()?);
    let wait = |call: Node| {
        let owner = call.callee()?.strip_suffix("Query")?;
        let is_dropped =
            call.parent()?.is("expression_statement") && (work.end()..user.start()).contains(&call.start());
        is_dropped.then_some(call.field("function")?.replace(format!("{owner}Synchronize")))
    };
    Some(Candidate::new("wait, where the program only asks", user.function()?.calls("cuda").find_map(wait)))
}

/// The stream that a statement puts work in, if it names one.
fn stream(statement: Node) -> Option<Node> {
    let of_copy =
        |call| Transfer::of(call).filter(|_| call.arguments().len() == 5).and_then(|_| call.arguments().pop());
    statement.descendants().find_map(|node| Launch::of(node).and_then(|launch| launch.stream).or_else(|| of_copy(node)))
}

/// Waits for the work on the finding's second line before its first; or, with one line, after that.
pub fn before_use(case: &Case) -> Option<Candidate> {
    (case.finding.cause != Some(Cause::MissingDependency)).then_some(())?;
    // Streams that were meant to have their own parts would do the same part one after another.
    let is_shared = case.finding.cause == Some(Cause::SamePartInEachStream);
    (!is_shared || arguments::own_part(case).is_none_or(|own| own.edits.is_empty())).then_some(())?;
    let mut statements = case.statements();
    let (user, work) = (statements.next()?, statements.next());
    // Where the launch and the use share a line, the wait goes straight after the launch.
    let work = work.filter(|work| *work != user || stream(user).is_some());
    let waited = work.unwrap_or(user);
    // A stream that is named by an expression may be another by then.
    let named = stream(waited)
        .filter(|stream| stream.variable().is_some_and(|variable| user.visible().any(|each| each == variable)));
    let call =
        named.map_or("cudaDeviceSynchronize()".into(), |stream| format!("cudaStreamSynchronize({})", stream.text()));
    let edits = match work {
        None => user.insert_after(&user.checked(&call)),
        Some(work) => {
            let shared = user.block_with(work).filter(|_| user != work).and_then(|block| user.statement_in(block));
            shared.unwrap_or(user).insert_before(&user.checked(&call))
        }
    };
    Some(Candidate::new(format!("wait with `{call}`"), edits).guess_if(is_shared))
}

pub fn for_event(case: &Case) -> Option<Candidate> {
    matches!(case.finding.cause, Some(Cause::MissingWait { .. })).then_some(())?;
    let call = case.first().find(|node| node.callee() == Some("cudaEventElapsedTime"))?;
    let wait = format!("cudaEventSynchronize({})", call.arguments().pop()?.text());
    Some(Candidate::new(format!("wait with `{wait}`"), call.statement()?.insert_before(&call.checked(&wait))))
}
