"""From the text of a spec's expression to a predicate on one model's features."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from lark import Tree

from verishape.errors import InputError, suggestion
from verishape.expressions.formulas import Formula, Operation, linear_form, parts_of
from verishape.expressions.predicates import (
    FALSE,
    RELATIONS,
    TRUE,
    Compare,
    Holds,
    Not,
    Predicate,
    all_of,
    any_of,
    has_no_value,
)
from verishape.expressions.reading import FormulaReader
from verishape.expressions.syntax import parse
from verishape.geometry import Condition
from verishape.model import OTHER, Feature, category_text
from verishape.numeric.doubles import double_above, double_below
from verishape.numeric.short import number_text

TRUTHS = ("true", "True", "false", "False")
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True)
class _Text:
    value: str


_Meaning = Predicate | Formula | Feature | _Text | bool  # a Feature here is a categorical one


def category_of(feature: Feature, label: object) -> str:
    """The category that a spec's text, number or Boolean names."""
    categories, text = feature.categories or (), category_text(label) or ""
    for name in (text, text.lower(), text.upper()) if isinstance(label, bool) else (text,):
        if name in categories:
            return name
    raise InputError(f"{feature.name!r} has no category {label!r}. {suggestion(text, categories)}")


class Reader(FormulaReader):
    """Reads expressions, given the features, the model's formulas, the declared orders and the defined names.

    Given a `domain`, what it reads need only be right within that.
    """

    def __init__(
        self,
        features: Iterable[Feature],
        formulas: Mapping[str, Formula] = {},
        orders: Mapping[str, tuple[str, ...]] = {},
        defined: Mapping[str, str] = {},
        domain: Mapping[str, Condition] = {},
    ) -> None:
        self._features = {feature.name: feature for feature in features}
        super().__init__(self._features, formulas)
        self._orders, self._defined, self._domain = orders, defined, domain
        self._trees: dict[str, Tree] = {}
        self._expanding: list[str] = []

    def predicate(self, expression: str) -> Predicate:
        self._nodes = self._factors = 0
        return self._condition(parse(expression), 0)

    def definition(self, name: str) -> Formula | None:
        """The formula that a defined name stands for; None if it stands for something else, such as a condition."""
        self._nodes = self._factors = 0
        if name in self._features:
            raise InputError(f"{name!r} is a feature already, so it cannot be defined.")
        meaning = self._name(name, 0)
        return meaning if isinstance(meaning, Formula) else None

    def _meaning(self, node: Any, depth: int) -> _Meaning:
        match node.data, node.children:
            case "either", parts:
                return any_of([self._condition(part, depth) for part in parts])
            case "both", parts:
                return all_of([self._condition(part, depth) for part in parts])
            case "negated", [part]:
                return Not(self._condition(part, depth))
            case "comparison", parts:
                self._factors = 0
                pairs = pairwise([self._read(part, depth) for part in parts[::2]])
                return all_of([self._compare(str(op), a, b) for op, (a, b) in zip(parts[1::2], pairs, strict=True)])
            case "member" | "non_member", [subject, items]:
                options = [self._read(item, depth) for item in items.children]
                return self._member(self._read(subject, depth), options, node.data == "member")
            case "missing", [part]:
                return _missing(self._read(part, depth))
            case "text", [token]:
                return _Text(text_of(token))
        return super()._meaning(node, depth)

    def _number(self, meaning: _Meaning) -> Formula:
        return _formula(meaning)

    def _condition(self, node: Tree, depth: int) -> Predicate:
        meaning = self._read(node, depth)
        if isinstance(meaning, bool):
            return TRUE if meaning else FALSE
        if not isinstance(meaning, Predicate):
            raise InputError(f"{_kind_of(meaning)} stands where a condition is needed. Compare it with something.")
        return meaning

    def _name(self, name: str, depth: int) -> _Meaning:
        if name in self._features:
            return name if self._features[name].categories is None else self._features[name]
        if name in self._expanding:
            raise InputError(f"{name!r} is defined in terms of itself.")
        if name in self._defined:
            if name not in self._trees:
                self._trees[name] = parse(self._defined[name])
            self._expanding.append(name)
            meaning = self._read(self._trees[name], depth)
            self._expanding.pop()
            return meaning
        if name in self._formulas:
            return super()._name(name, depth)
        if name in TRUTHS:
            return name.lower() == "true"
        if any(name in (feature.categories or ()) for feature in self._features.values()):
            raise InputError(f'unknown feature {name!r}. A category goes in quotes: "{name}".')
        known = [*self._features, *self._defined, *self._formulas]
        raise InputError(f"unknown feature {name!r}. {suggestion(name, known)}")

    def _member(self, subject: _Meaning, options: list[_Meaning], wanted: bool) -> Predicate:
        if isinstance(subject, Feature):
            named = {_category(subject, option) for option in options}
            return _among(subject, [name for name in subject.categories or () if (name in named) == wanted])
        if not all(isinstance(_formula(option), Fraction) for option in options):
            raise InputError("a list holds only numbers or categories.")
        if not options:
            return FALSE if wanted else Not(_missing(subject))
        self._count(len(options) * (sum(1 for _ in parts_of(_formula(subject))) - 1))  # it is repeated for each option
        tests = [self._compare("==" if wanted else "!=", subject, option) for option in options]
        return any_of(tests) if wanted else all_of(tests)

    def _compare(self, op: str, left: _Meaning, right: _Meaning) -> Predicate:
        if isinstance(right, Feature) and not isinstance(left, Feature):
            op, left, right = _MIRRORED[op], right, left
        if not isinstance(left, Feature):
            return _compare_formulas(op, _formula(left), _formula(right))
        if not isinstance(right, Feature):
            return self._compare_category(op, left, _category(left, right))
        if op in ("==", "!="):
            self._require_known_equality(left, right)
            self._require_known_equality(right, left)
        elif self._order(left) != self._order(right):
            raise InputError(f"{left.name!r} and {right.name!r} need the same 'order' to be compared by size.")
        names = right.categories or () if op in ("==", "!=") else self._order(right)
        return any_of(all_of([_among(right, [name]), self._compare_category(op, left, name)]) for name in names)

    def _require_known_equality(self, feature: Feature, other: Feature) -> None:
        """OTHER stands for many values, so it may or may not equal a category that its own feature does not name."""
        own, theirs = (
            set(filter(self._domain.get(each.name, Condition()).holds, each.categories or ()))
            for each in (feature, other)
        )
        if OTHER in own and (OTHER in theirs or not theirs.issubset(feature.categories or ())):
            or_limit = ", or leave it out with 'values' in [domain]" if self._domain else ""
            raise InputError(
                f"the category {OTHER} of {feature.name!r} stands for many values, so it may or may not equal "
                f"{other.name!r}. Compare each with named categories{or_limit}."
            )

    def _compare_category(self, op: str, feature: Feature, name: str) -> Predicate:
        if op in ("==", "!="):
            return _among(feature, [other for other in feature.categories or () if RELATIONS[op](other, name)])
        order = self._order(feature)
        if name not in order:
            raise InputError(f"{name!r} is not in the 'order' of {feature.name!r}, so nothing is above or below it.")
        return _among(feature, [other for rank, other in enumerate(order) if RELATIONS[op](rank, order.index(name))])

    def _order(self, feature: Feature) -> tuple[str, ...]:
        if feature.name not in self._orders:
            raise InputError(f"the categories of {feature.name!r} have no order. Give it 'order = [...]' in [domain].")
        return self._orders[feature.name]


def _compare_formulas(op: str, left: Formula, right: Formula) -> Predicate:
    """A comparison that is linear in one feature becomes the condition that the same doubles meet."""
    linear = linear_form(Operation("-", left, right))
    if linear is not None and not linear[0]:
        return TRUE if RELATIONS[op](linear[1], 0) else FALSE
    if linear is None or len(linear[0]) > 1 or not all(linear[0].values()):
        return Compare(op, left, right)
    ((name, factor),) = linear[0].items()
    bound = -linear[1] / factor
    below, above = double_below(bound), double_above(bound)
    if math.isinf(below) or math.isinf(above):
        return Compare(op, left, right)
    conditions = {
        "<": [Condition(lt=above)],
        "<=": [Condition(le=below)],
        ">": [Condition(gt=below)],
        ">=": [Condition(ge=above)],
        "==": [Condition(ge=above, le=below)],
        "!=": [Condition(lt=above), Condition(gt=below)],
    }
    return any_of(Holds(name, condition) for condition in conditions[op if factor > 0 else _MIRRORED[op]])


def _among(feature: Feature, names: list[str]) -> Predicate:
    return Holds(feature.name, Condition(one_of=tuple(names)))


def _missing(subject: _Meaning) -> Predicate:
    return has_no_value(subject.name if isinstance(subject, Feature) else _formula(subject))


def _formula(meaning: _Meaning) -> Formula:
    if isinstance(meaning, bool):
        return Fraction(meaning)
    if not isinstance(meaning, Formula):
        raise InputError(f"{_kind_of(meaning)} stands where a number is needed.")
    return meaning


def _category(feature: Feature, meaning: _Meaning) -> str:
    match meaning:
        case _Text(value):
            return category_of(feature, value)
        case bool():
            return category_of(feature, meaning)
        case Fraction():
            return category_of(feature, number_text(double_below(meaning)))
    raise InputError(f"{feature.name!r} is categorical, so it cannot be compared with {_kind_of(meaning)}.")


def _kind_of(meaning: _Meaning) -> str:
    match meaning:
        case Feature():
            return f"the categorical feature {meaning.name!r}"
        case _Text(value):
            return f"the text {value!r}"
        case str():
            return f"the numeric feature {meaning!r}"
    return "a number" if isinstance(meaning, Formula) else "a condition"


def text_of(token: str) -> str:
    """What a text in quotes says."""
    return re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescape, token[1:-1])


def _unescape(match: re.Match[str]) -> str:
    if len(match[1]) > 1 or match[1] in "bfnrt":
        return json.loads(f'"{match[0]}"')
    return match[1] if match[1] in "\\\"'" else match[0]
