//! Says which operand of an operation explains its result, or else why the result arises there.

use std::collections::VecDeque;

use crate::evidence::{Dataflow, Dependence, NonFinite, Number, NumberType, OperationKind as Kind, ValueId};

/// Why an operation gives zero, infinity or NaN when its operands are not that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    DivisionByZero,
    Overflow,
    /// Such as infinity minus infinity.
    Indeterminate,
    /// Such as the root of a negative number, or anything inside a math function.
    Function,
    IntegerDivision,
    Conversion,
    Underflow,
    Cancellation,
    /// A comparison is false, or chooses a constant.
    Condition,
    /// A constant 0 wins a `min` or a `max`.
    Extreme,
    Other,
}

/// One step back from a value.
#[derive(Default)]
pub(super) struct Explanation {
    pub reason: Option<Reason>,
    /// The operand to follow, and the part of it that matters.
    pub next: Option<(ValueId, Number)>,
    /// For arithmetic, the operands.
    pub operands: Vec<(ValueId, Number)>,
}

/// How many bytes into `bits` a narrower value lies.
pub(super) fn position(bits: u64, value: Number) -> Option<u64> {
    (0..8).step_by(value.ty.size() as usize).find(|byte| value.ty.number(bits >> (8 * byte)) == value)
}

/// The operand that depends on the most, and of those the one computed last.
fn most_telling(flow: &Dataflow, operands: impl IntoIterator<Item = (ValueId, Number)>) -> Option<(ValueId, Number)> {
    operands.into_iter().max_by_key(|&(id, _)| (flow[id].dependence, id))
}

/// The values from which a line computed `id`: those that it loaded, or that other lines computed.
pub(super) fn line_inputs(flow: &Dataflow, id: ValueId) -> Vec<(ValueId, Number)> {
    const MOST_VISITS: usize = 400;
    let line = |id| flow.operation(id).stack.first();
    let (mut pending, mut seen, mut found) = (VecDeque::from([id]), vec![id], Vec::new());
    while let Some(user) = pending.pop_front().filter(|_| seen.len() < MOST_VISITS) {
        for input in flow.inputs(user) {
            let operation = flow.operation(input);
            if seen.contains(&input) || matches!(operation.kind, Kind::Constant) {
                continue;
            }
            seen.push(input);
            if line(input) == line(id) && !matches!(operation.kind, Kind::Load | Kind::Opaque | Kind::Shuffle) {
                pending.push_back(input);
            } else if flow[input].dependence > Dependence::Constants {
                let ty = if operation.result.is_float() { operation.result } else { flow.operation(user).input };
                found.push((input, ty.number(flow[input].bits)));
            }
        }
    }
    found
}

/// Explains `value`, which is all or part of what `id` holds.
pub(super) fn explain(flow: &Dataflow, id: ValueId, value: Number) -> Explanation {
    let operation = flow.operation(id);
    let unchanged = |inputs: &mut dyn Iterator<Item = ValueId>| {
        let inputs: Vec<_> = inputs.collect();
        let holders = inputs.iter().filter(|&&input| position(flow[input].bits, value).is_some());
        let whole = |&input: &ValueId| (input, flow.operation(input).result.number(flow[input].bits));
        let next = most_telling(flow, holders.map(|&input| (input, value)));
        Explanation { next: next.or_else(|| most_telling(flow, inputs.iter().map(whole))), ..Explanation::default() }
    };
    let explanation = match (&operation.kind, flow[id].inputs) {
        (Kind::Select, [Some(yes), Some(no), Some(test)]) => {
            let chosen = if flow[test].bits & 1 == 1 { yes } else { no };
            let is_decided =
                flow[chosen].dependence == Dependence::Constants && flow[test].dependence == Dependence::Memory;
            if is_decided && value.is_zero() { condition(flow, test) } else { unchanged(&mut [chosen].into_iter()) }
        }
        (Kind::Constant | Kind::Opaque | Kind::Move | Kind::Shuffle | Kind::Load | Kind::Store, _) => {
            unchanged(&mut flow.inputs(id))
        }
        // Integer instructions change the sign of a float, and pack it.
        _ if value.non_finite().is_some() && !operation.result.is_float() => {
            let parts = |input| (0..64).step_by(8 * value.ty.size() as usize).map(move |shift| (input, shift));
            let parts =
                flow.inputs(id).flat_map(parts).map(|(input, at)| (input, value.ty.number(flow[input].bits >> at)));
            let next = most_telling(flow, parts.filter(|(_, part)| part.non_finite() == value.non_finite()));
            Explanation { next, ..Explanation::default() }
        }
        _ => arithmetic(flow, id, value),
    };
    if operation.in_math_function { in_math_function(flow, id, value, explanation) } else { explanation }
}

/// A condition has chosen a constant zero.
fn condition(flow: &Dataflow, test: ValueId) -> Explanation {
    let truth = NumberType::Unsigned(1).number(flow[test].bits & 1);
    Explanation { reason: Some(Reason::Condition), next: Some((test, truth)), operands: Vec::new() }
}

/// Whether an operation gives a math function's own constant infinity or NaN, and not one that its caller wrote.
fn is_functions_constant(flow: &Dataflow, id: ValueId, value: Number, constant: ValueId) -> bool {
    let is_literal = |input| flow.operation(input).kind == Kind::Constant;
    match (&flow.operation(id).kind, flow[id].inputs, value.non_finite()) {
        _ if !is_literal(constant) => false,
        // C's `NAN` has only the highest bit of its fraction set.
        (Kind::Select | Kind::Move, _, Some(NonFinite::NaN)) => {
            value.ty.exponent_mask().is_some_and(|exponent| value.bits != exponent | exponent >> 1)
        }
        // A logarithm chooses between it and the polynomial, and a power between it and 0.
        (Kind::Select, [Some(yes), Some(no), Some(test)], Some(_)) => {
            let other = if yes == constant { no } else { yes };
            let is_zero = is_literal(other) && flow[other].bits == 0;
            flow.operation(test).input.is_float() && (is_zero || flow.operation(other).kind == Kind::MultiplyAdd)
        }
        (kind, _, non_finite) => *kind == Kind::Add && non_finite.is_some(),
    }
}

/// A math function's own steps mean nothing to its caller, so it is explained by its arguments.
fn in_math_function(flow: &Dataflow, id: ValueId, value: Number, inner: Explanation) -> Explanation {
    let is_constant = |(input, _): (ValueId, Number)| flow[input].dependence == Dependence::Constants;
    let is_functions_own = inner.next.is_some_and(|(input, _)| is_functions_constant(flow, id, value, input));
    let is_inner_step = inner.reason.is_some_and(|reason| {
        use Reason::{Condition, Function, Indeterminate, Other, Overflow, Underflow};
        matches!(reason, Overflow | Underflow | Indeterminate | Function | Condition | Other)
    });
    let passes_on = inner.next.is_some_and(|next| next.1.non_finite().is_some() && !is_constant(next));
    if !is_functions_own && (!is_inner_step || passes_on) {
        return inner;
    }
    let operands: Vec<_> = line_inputs(flow, id).into_iter().filter(|(_, input)| input.ty.is_float()).collect();
    let non_finite = operands.iter().copied().filter(|(_, input)| input.non_finite().is_some() && !value.is_zero());
    match most_telling(flow, non_finite) {
        Some(next) => Explanation { reason: None, next: Some(next), operands },
        None => Explanation { reason: Some(Reason::Function), next: most_telling(flow, operands.clone()), operands },
    }
}

fn arithmetic(flow: &Dataflow, id: ValueId, value: Number) -> Explanation {
    let operation = flow.operation(id);
    // In a pair of halves, each is computed from the same half of the operands.
    let is_paired = operation.result.is_float() && operation.result.size() == 2;
    let shift = if is_paired { 8 * position(flow[id].bits, value).unwrap_or(0) } else { 0 };
    let result = operation.result.number(flow[id].bits >> shift);
    let shift = if operation.input == operation.result { shift } else { 0 };
    let ty = |input| if operation.kind == Kind::MatrixProduct { flow.operation(input).result } else { operation.input };
    let operands: Vec<_> = flow.inputs(id).map(|input| (input, ty(input).number(flow[input].bits >> shift))).collect();
    let (reason, next) = match result.non_finite() {
        Some(kind) => non_finite(flow, &operation.kind, kind, &operands),
        None if result.is_zero() => zero(flow, &operation.kind, result.ty, &operands),
        None => (None, None),
    };
    Explanation { reason, next: next.or_else(|| most_telling(flow, operands.clone())), operands }
}

/// Why a result arises in an operation, if it does, and the operand that matters, if one does.
type Cause = (Option<Reason>, Option<(ValueId, Number)>);

fn non_finite(flow: &Dataflow, kind: &Kind, result: NonFinite, operands: &[(ValueId, Number)]) -> Cause {
    let that_is =
        |wanted| most_telling(flow, operands.iter().copied().filter(|each| each.1.non_finite() == Some(wanted)));
    let divisor = operands.last().copied().filter(|_| matches!(kind, Kind::Divide | Kind::Reciprocal));
    let is_negative = operands.iter().any(|(_, operand)| operand.to_f64() < 0.0);
    match (that_is(result), that_is(NonFinite::Infinity)) {
        (Some(same), _) => (None, Some(same)),
        (None, Some(infinity)) => (Some(Reason::Indeterminate), Some(infinity)),
        // `1.0f / 0.0f` is a way to write a constant.
        _ if divisor.is_some() && operands.iter().all(|&(id, _)| flow[id].dependence == Dependence::Constants) => {
            (None, None)
        }
        _ if divisor.is_some_and(|(_, divisor)| divisor.is_zero()) => (Some(Reason::DivisionByZero), divisor),
        _ if matches!(kind, Kind::Other(_)) && (is_negative || operands.iter().any(|each| each.1.is_zero())) => {
            (Some(Reason::Function), None)
        }
        _ => (Some(Reason::Overflow), None),
    }
}

fn zero(flow: &Dataflow, kind: &Kind, ty: NumberType, operands: &[(ValueId, Number)]) -> Cause {
    let zeros =
        |operands: &[(ValueId, Number)]| most_telling(flow, operands.iter().copied().filter(|each| each.1.is_zero()));
    let or = |next: Option<_>, reason| (next.is_none().then_some(reason), next);
    let all_zero = operands.iter().all(|(_, operand)| operand.is_zero());
    let varies = |&(id, _): &(ValueId, Number)| flow[id].dependence > Dependence::Constants;
    let too_small = if ty.is_float() { Reason::Underflow } else { Reason::Other };
    match (kind, operands) {
        (Kind::Compare(_), _) => (Some(Reason::Condition), None),
        (Kind::Atomic { .. }, [old, operand]) if all_zero => (None, Some(*if varies(operand) { operand } else { old })),
        (Kind::Add | Kind::Subtract | Kind::Atomic { adds: true }, _) if !all_zero => {
            (Some(Reason::Cancellation), None)
        }
        (Kind::Atomic { .. }, [old, operand]) if !operand.1.is_zero() => or(zeros(&[*old]), Reason::Other),
        (Kind::Multiply, _) => or(zeros(operands), too_small),
        (Kind::MultiplyAdd, [factors @ .., added]) if added.1.is_zero() => or(zeros(factors), too_small),
        (Kind::MatrixProduct, [factors @ .., added]) if added.1.is_zero() => or(zeros(factors), Reason::Cancellation),
        (Kind::MultiplyAdd | Kind::MatrixProduct, _) => (Some(Reason::Cancellation), None),
        (Kind::Divide, [dividend, _]) if ty.is_float() => or(zeros(&[*dividend]), Reason::Underflow),
        (Kind::Divide, [dividend, _]) => or(zeros(&[*dividend]), Reason::IntegerDivision),
        (Kind::Convert, _) => or(zeros(operands), Reason::Conversion),
        (Kind::Extreme(_), _) if !all_zero => or(zeros(operands).filter(varies), Reason::Extreme),
        (Kind::Other(_), _) if !all_zero => or(zeros(operands).filter(varies), too_small),
        _ => or(zeros(operands), too_small),
    }
}
