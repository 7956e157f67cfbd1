"""The formulas that a learner is offered beside the features: the user's own, and those of a spec.

A spec offers its definitions, and the arithmetic in the regions of the properties that training enforces. With those
as columns, a region such as `torque * speed > 86000` is a single box.
"""

from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, assert_never

import msgspec

from verishape.errors import InputError
from verishape.expressions.formulas import Absolute, Formula, Operation, linear_form, names_in
from verishape.expressions.predicates import Compare, walk
from verishape.expressions.reading import FormulaReader
from verishape.geometry import quoted_name
from verishape.learn.training_set import TrainingSet
from verishape.numeric.short import number_text
from verishape.spec import BoundSpec
from verishape.spec.kinds import Claim

MOST_FROM_A_SPEC = 64  # each is one more column to search
LONGEST_NAME = 60  # a formula without a name of its own is called by its text, if that is no longer than this
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


def with_own_formulas(data: TrainingSet, written: Mapping[Any, Any]) -> TrainingSet:
    """The set with a column for each of the user's formulas. The model keeps them all, so a spec may name them."""
    try:
        texts = msgspec.convert(dict(written), dict[str, str])
    except msgspec.ValidationError:
        raise InputError("formulas maps each name to a text, such as {'power': 'torque * speed'}.") from None
    if taken := [feature.name for feature in data.features if feature.name in texts]:
        raise InputError(f"{taken[0]!r} is a feature already, so it cannot name a formula.")
    return data.with_formulas(texts, always_kept=True)


def with_spec_formulas(data: TrainingSet, bound: BoundSpec, claims: Iterable[Claim]) -> TrainingSet:
    """The set with a column for each of the spec's definitions, and for the arithmetic in these claims' regions."""
    own = data.blank.formulas
    for name, formula in bound.definitions.items():
        if own.get(name, formula) != formula:
            raise bound.spec.error(("define", name), f"{name!r} means something else in the learner's formulas.")
    comparisons = [part for claim in claims for part in walk(claim.region) if isinstance(part, Compare)]
    compared = [as_bound(comparison)[0] for comparison in comparisons if comparison.left != comparison.right]
    names = {formula: name for name, formula in reversed(bound.definitions.items())}
    numeric = data.blank.positions.keys() - data.blank.categories.keys()
    known, texts = set(own.values()), dict[str, str]()
    for formula in dict.fromkeys([*compared, *bound.definitions.values()]):
        says_more = len(names_in(formula)) > 1 or linear_form(formula) is None
        if says_more and formula not in known and len(texts) < MOST_FROM_A_SPEC:
            written = bound.spec.document.define.get(names.get(formula, ""), "")
            text = " ".join(written.split()) if "`" not in written else written
            if _read(text, numeric) != formula:  # it is written in terms of other definitions
                text = formula_text(formula)
            if _read(text, numeric) is not None:
                texts[names.get(formula) or name_for(text, {*data.positions, *texts, *bound.definitions})] = text
    return data.with_formulas(texts)


def name_for(text: str, taken: Iterable[str]) -> str:
    """A new name for a formula that has none: its own text where possible, so that rules need no key."""
    taken = set(taken)
    options = [text] * (len(text) <= LONGEST_NAME) + [f"formula_{number}" for number in range(1, len(taken) + 2)]
    return next(name for name in options if name not in taken)


def _read(text: str, numeric: set[str]) -> Formula | None:
    """None if a model cannot hold it: it is too large, or names something other than its numeric features."""
    try:
        return FormulaReader(numeric, {}).formula(text)
    except InputError:
        return None


def as_bound(comparison: Compare) -> tuple[Formula, str, Fraction]:
    """The same comparison as one of a formula with a number."""
    op, left, right = comparison.op, comparison.left, comparison.right
    if isinstance(right, Fraction):
        return left, op, right
    if isinstance(left, Fraction):
        return right, _MIRRORED[op], left
    return Operation("-", left, right), op, Fraction(0)


def formula_text(formula: Formula, binding: int = 0) -> str:
    """Text that has exactly this formula's value. It gets brackets if it binds less tightly than `binding`."""
    match formula:
        case Fraction():
            return _exact_text(formula)
        case str():
            return quoted_name(formula)
        case Absolute(part):
            return f"abs({formula_text(part)})"
        case Operation("min" | "max" as op, left, right):
            return f"{op}({formula_text(left)}, {formula_text(right)})"
        case Operation("-", 0, right):
            return f"-{formula_text(right, 3)}"
        case Operation(op, left, right):
            text = f"{formula_text(left, _BINDING[op])} {op} {formula_text(right, _BINDING[op] + 1)}"
            return f"({text})" if _BINDING[op] < binding else text
        case _:
            assert_never(formula)


def _exact_text(number: Fraction) -> str:
    """A double as it is, and any other number as a quotient of whole numbers in base 2**52."""

    def whole(value: int) -> str:
        higher, lowest = divmod(value, 2**52)
        return str(value) if abs(value) <= 2**52 else f"({whole(higher)} * {2**52} + {lowest})"

    if abs(number) < 2**1023 and float(number) == number:
        return number_text(float(number))
    return f"({whole(number.numerator)} / {whole(number.denominator)})"
