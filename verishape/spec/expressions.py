"""From an expression's text to a typed formula over one model's features."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from typing import Any

from lark import Tree

from verishape.errors import InputError, suggestion
from verishape.geometry import Condition
from verishape.model import Feature, Model, category_text
from verishape.numeric.doubles import double_above, double_below
from verishape.numeric.short import number_text
from verishape.spec.formulas import (
    ARITHMETIC,
    FALSE,
    RELATIONS,
    TRUE,
    Compare,
    Formula,
    Holds,
    Not,
    Operation,
    Term,
    all_of,
    any_of,
    linear_form,
    walk,
)
from verishape.spec.syntax import MAX_DEPTH, parse

MAX_NODES = 20_000
MAX_SPEC_NODES = 500_000
MAX_FACTORS = 200
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True)
class _Text:
    value: str


_Meaning = Formula | Term | Feature | _Text | bool  # a Feature here is a categorical one


def category_of(feature: Feature, label: object) -> str:
    """The category that a spec's text, number or Boolean names."""
    categories, text = feature.categories or (), category_text(label) or ""
    for name in (text, text.lower(), text.upper()) if isinstance(label, bool) else (text,):
        if name in categories:
            return name
    raise InputError(f"{feature.name!r} has no category {label!r}. {suggestion(text, categories)}")


class Reader:
    """Reads expressions, given the model's features, the declared orders and the defined names."""

    def __init__(self, model: Model, orders: Mapping[str, tuple[str, ...]], defined: Mapping[str, str]) -> None:
        self._features = {feature.name: feature for feature in model.features}
        self._orders, self._defined = orders, defined
        self._trees: dict[str, Tree] = {}
        self._expanding: list[str] = []
        self._nodes = self._factors = self._all_nodes = 0

    def formula(self, expression: str) -> Formula:
        self._nodes = self._factors = 0
        return self._condition(parse(expression), 0)

    def check_definition(self, name: str) -> None:
        self._nodes = self._factors = 0
        if name in self._features:
            raise InputError(f"{name!r} is a feature already, so it cannot be defined.")
        self._name(name, 0)

    def _count(self, nodes: int, depth: int = 0) -> None:
        self._nodes += nodes
        self._all_nodes += nodes
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            limits = f"{MAX_NODES:,} parts and {MAX_DEPTH} levels"
            raise InputError(f"with its defined names written out, an expression may have at most {limits}.")
        if self._all_nodes > MAX_SPEC_NODES:
            raise InputError(f"with its defined names written out, a spec may have at most {MAX_SPEC_NODES:,} parts.")

    def _read(self, node: Any, depth: int) -> _Meaning:
        self._count(1, depth)
        depth += 1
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
            case "operation", [left, op, right]:
                return self._operation(str(op), _term(self._read(left, depth)), _term(self._read(right, depth)))
            case "signed", [sign, part]:
                return self._operation(str(sign), Fraction(0), _term(self._read(part, depth)))
            case "number", [token]:
                if math.isinf(float(token)):
                    raise InputError(f"{token[:30]} is too large for a double.")
                return Fraction(float(token))
            case "text", [token]:
                return _Text(re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescape, token[1:-1]))
            case "name", [token]:
                return self._name(token[1:-1].replace("``", "`") if token.type == "QUOTED" else str(token), depth)
        raise AssertionError(node.data)

    def _condition(self, node: Tree, depth: int) -> Formula:
        meaning = self._read(node, depth)
        if isinstance(meaning, bool):
            return TRUE if meaning else FALSE
        if not isinstance(meaning, Formula):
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
        if name in ("true", "True", "false", "False"):
            return name.lower() == "true"
        if any(name in (feature.categories or ()) for feature in self._features.values()):
            raise InputError(f'unknown feature {name!r}. A category goes in quotes: "{name}".')
        raise InputError(f"unknown feature {name!r}. {suggestion(name, [*self._features, *self._defined])}")

    def _operation(self, op: str, left: Term, right: Term) -> Term:
        self._factors += op in "*/"
        if self._factors > MAX_FACTORS:
            raise InputError(f"a comparison may have at most {MAX_FACTORS} products and quotients.")
        if op == "/" and right == 0:
            return Operation(op, left, right)
        if isinstance(left, Fraction) and isinstance(right, Fraction):
            return ARITHMETIC[op](left, right)
        return Operation(op, left, right)

    def _member(self, subject: _Meaning, options: list[_Meaning], wanted: bool) -> Formula:
        if isinstance(subject, Feature):
            named = {_category(subject, option) for option in options}
            return _among(subject, [name for name in subject.categories or () if (name in named) == wanted])
        if not all(isinstance(_term(option), Fraction) for option in options):
            raise InputError("a list holds only numbers or categories.")
        if not options:
            return FALSE if wanted else Not(_missing(subject))
        self._count(len(options) * (sum(1 for _ in walk(_term(subject))) - 1))  # it is repeated for each option
        tests = [self._compare("==" if wanted else "!=", subject, option) for option in options]
        return any_of(tests) if wanted else all_of(tests)

    def _compare(self, op: str, left: _Meaning, right: _Meaning) -> Formula:
        if isinstance(right, Feature) and not isinstance(left, Feature):
            op, left, right = _MIRRORED[op], right, left
        if not isinstance(left, Feature):
            return _compare_terms(op, _term(left), _term(right))
        if not isinstance(right, Feature):
            return self._compare_category(op, left, _category(left, right))
        if op not in ("==", "!=") and self._order(left) != self._order(right):
            raise InputError(f"{left.name!r} and {right.name!r} need the same 'order' to be compared by size.")
        names = right.categories or () if op in ("==", "!=") else self._order(right)
        return any_of(all_of([_among(right, [name]), self._compare_category(op, left, name)]) for name in names)

    def _compare_category(self, op: str, feature: Feature, name: str) -> Formula:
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


def _compare_terms(op: str, left: Term, right: Term) -> Formula:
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


def _among(feature: Feature, names: list[str]) -> Formula:
    return Holds(feature.name, Condition(one_of=tuple(names)))


def _missing(subject: _Meaning) -> Formula:
    term = subject.name if isinstance(subject, Feature) else _term(subject)
    return Holds(term, Condition(is_missing=True)) if isinstance(term, str) else Not(Compare("==", term, term))


def _term(meaning: _Meaning) -> Term:
    if isinstance(meaning, bool):
        return Fraction(meaning)
    if not isinstance(meaning, Term):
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
    return "a number" if isinstance(meaning, Term) else "a condition"


def _unescape(match: re.Match[str]) -> str:
    if len(match[1]) > 1 or match[1] in "bfnrt":
        return json.loads(f'"{match[0]}"')
    return match[1] if match[1] in "\\\"'" else match[0]
