"""What C's operators make of values that depend on an unknown input."""

import operator
from fractions import Fraction

from verishape.code_checker.formats import FORMATS
from verishape.code_checker.logic import (
    OUTCOMES,
    UNORDERED,
    Condition,
    Logic,
    Term,
    combined,
    comparing,
    weights_of,
    without_repeats,
)
from verishape.code_checker.source import CodeRejected, require
from verishape.code_checker.values import WHOLE_TYPES, Value, converted, known, whole, wider

_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def truth(value: Value) -> Condition:
    require(value.type == "bool", f"a {value.type} stands where a condition is needed")
    return value.content


def binary(logic: Logic, op: str, left: Value, right: Value) -> Value:
    """Arithmetic on fixed whole numbers, or a comparison."""
    type = wider(left, right)
    if op in _ARITHMETIC and type in WHOLE_TYPES:
        return whole(_ARITHMETIC[op](known(left), known(right)), WHOLE_TYPES[type])
    if op not in OUTCOMES or type == "bool":
        raise CodeRejected(f"{op} on {type} is not understood")
    if not isinstance(left.content, Term) and not _is_sum(right.content):
        op, left, right = _MIRRORED[op], right, left
    compare = _compare_wholes if type in WHOLE_TYPES else _compare_reals
    return Value("bool", compare(logic, op, left.content, right.content))


def chosen(logic: Logic, test: Condition, then: Value, otherwise: Value) -> Value:
    """The value of `test ? then : otherwise`."""
    type = wider(then, otherwise)
    if type == "bool":
        ways = [(test, then.content), (logic.negation(test), otherwise.content)]
        return Value(type, logic.any_of(map(logic.all_of, ways)))
    content = logic.choice(test, then.content, otherwise.content)
    return Value(type, content, min(then.low, otherwise.low), max(then.high, otherwise.high))


def as_double(value: Value) -> Value:
    """The value of a cast. A double holds every float and every 32-bit whole number."""
    if value.type in FORMATS:
        return converted(value, "double")
    value = converted(value, "int32_t")
    require(weights_of(value.content) is not None, "only a sum may become a double")
    return Value("double", value.content if isinstance(value.content, Term) else Fraction(value.content))


def _compare_wholes(logic: Logic, op: str, left: Term | int, right: Term | int) -> Condition:
    if not isinstance(left, Term) or left.op not in ("key", "order"):
        require(_is_sum(left) and _is_sum(right), "this comparison is not understood")
        return logic.comparison(op, left, right)
    if isinstance(right, Term):
        raise CodeRejected(f"{'a key' if left.op == 'key' else 'an order'} may only be compared with a constant")
    if left.op == "order":
        return logic.atom(left, comparing(op, right, right + 1, -float("inf"), float("inf")))
    # A key is its value's position. A missing value's lies beyond all those, on one side.
    (feature, missing_is_low), format = left.args, logic.format
    require(abs(right) <= format.infinity, "a key is compared with a number that no value has")
    edges = comparing(op, right, right + 1, -format.infinity, format.missing)
    takes_missing = op == "!=" or op.startswith("<" if missing_is_low else ">")
    return logic.input_in(feature, _with_missing(logic, edges) if takes_missing else edges)


def _is_sum(number: Term | int) -> bool:
    return not isinstance(number, Term) or number.op in ("sum", "choice")


def _compare_reals(logic: Logic, op: str, left: Term | Fraction, right: Term | Fraction) -> Condition:
    """In C, every comparison with NaN is false but `!=`."""
    is_understood = all(not isinstance(side, Term) or side.op == "input" for side in (left, right))
    require(is_understood, "only inputs and constants may be compared")
    format = logic.format
    if not isinstance(left, Term) or (isinstance(right, Term) and left is not right):
        outcomes = OUTCOMES[op]
        with_unordered = combined(outcomes, (UNORDERED, UNORDERED + 1), operator.or_)
        return logic.atom(logic.order(left, right), with_unordered if op == "!=" else outcomes)
    if isinstance(right, Term):
        firsts = -format.infinity, format.missing
    else:
        firsts = format.first_from(right, strictly=False), format.first_from(right, strictly=True)
    edges = comparing(op, *firsts, -format.infinity, format.missing)
    return logic.input_in(left, _with_missing(logic, edges) if op == "!=" else edges)


def _with_missing(logic: Logic, edges: tuple[float, ...]) -> tuple[float, ...]:
    return without_repeats((*edges, logic.format.missing, logic.format.missing + 1))
