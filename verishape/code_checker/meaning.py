"""What the code must compute: the model and the spec's domain and assumptions, as terms."""

import operator
from collections import defaultdict
from fractions import Fraction
from functools import reduce
from typing import NamedTuple, assert_never

from verishape import geometry
from verishape.code_checker.formats import Format
from verishape.code_checker.logic import (
    OUTCOMES,
    TRUE,
    Condition,
    Edges,
    Logic,
    Number,
    Term,
    combined,
    comparing,
    weights_of,
    without_repeats,
)
from verishape.code_checker.source import require
from verishape.expressions.formulas import Absolute, Formula, Operation
from verishape.expressions.predicates import All, AnyOf, Compare, Holds, Not, Predicate, features_in, has_no_value
from verishape.model import Feature, Model
from verishape.model.parts import Kernels
from verishape.model.terms import BoxTerm, KernelTerm, LinearTerm, TreeTerm
from verishape.spec import BoundSpec

Weights = dict[Condition | Term, Fraction]  # a sum: each weight counts where its condition holds, or times its term
ZERO: Number = Fraction(0)


class Allowed(NamedTuple):
    """What the guard must let through of one feature."""

    edges: Edges
    is_whole: bool
    line: int | None  # of the spec


class Score(NamedTuple):
    """An expert's score less the cut-off."""

    condition: Condition  # that the expert does not abstain
    rational: Weights  # all but its kernels
    kernels: list[Kernels]


def allowed_values(model: Model, bound: BoundSpec | None, format: Format) -> list[Allowed]:
    found = []
    for feature in model.features:
        name = feature.name
        limits = bound.domain[name] if bound else geometry.Condition(or_missing=not feature.required)
        is_whole = feature.categories is not None or (bound is not None and name in bound.integers)
        line = bound.spec.line(("domain", name)) if bound and name in bound.spec.document.domain else None
        found.append(Allowed(edges_meeting(feature, limits, format), is_whole, line))
    return found


def assumptions(model: Model, bound: BoundSpec | None) -> list[tuple[int, Predicate]]:
    """Each assumption with its line. One that names only inputs which the model ignores rules out none of its own."""
    found = []
    for index, fact in enumerate(bound.facts if bound else ()):
        taken = [name in model.positions for name in features_in(fact)]
        require(all(taken) or not any(taken), "an assumption ties the features to an input that the code is not given")
        if bound and all(taken):
            found.append((bound.spec.line(("assume", index)), fact))
    return found


def edges_meeting(feature: Feature, condition: geometry.Condition, format: Format) -> Edges:
    """The positions of the finite values, or the categories' codes, that meet a condition, and of NaN if that does."""
    edges: Edges
    if feature.categories is not None:
        codes = (
            int(format.place(Fraction(code))) for code, name in enumerate(feature.categories) if condition.holds(name)
        )
        edges = without_repeats(edge for position in codes for edge in (position, position + 1))
    else:
        edges = () if condition.is_missing else (1 - format.infinity, format.infinity)
        for op, bound in condition.bounds():
            firsts = format.first_from(bound, strictly=False), format.first_from(bound, strictly=True)
            edges = combined(edges, comparing(op, *firsts, -format.infinity, format.missing), operator.and_)
    return (*edges, format.missing, format.missing + 1) if condition.holds(None) else edges


def linear_form(number: Number) -> Weights:
    """An exact number as a sum. A term stays in it even with a weight of 0, as the sum is missing wherever it is."""
    weights: Weights = defaultdict(Fraction)
    pending = [(number, Fraction(1))]
    while pending:
        part, factor = pending.pop()
        if (own := weights_of(part)) is not None:
            for condition, weight in own.items():
                weights[condition] += factor * weight
        elif isinstance(part, Term) and part.op == "+":
            pending += [(addend, factor) for addend in part.args]
        elif isinstance(part, Term) and part.op == "*" and not isinstance(part.args[0], Term):
            pending.append((part.args[1], factor * part.args[0]))
        elif isinstance(part, Term):
            weights[part] += factor
    return weights


class Meaning:
    def __init__(self, model: Model, logic: Logic) -> None:
        self._model, self._logic = model, logic
        self._derived = {derived.name: derived for derived in model.derived}
        self._conditions: dict[tuple[str, geometry.Condition], Condition] = {}
        self._numbers: dict[str, tuple[Number, Condition]] = {}

    def predicate(self, predicate: Predicate) -> Condition:
        logic = self._logic
        match predicate:
            case Holds(name, condition):
                edges = edges_meeting(self._model.feature(name), condition, logic.format)
                return logic.input_in(logic.term("input", self._model.column(name)), edges)
            case Compare(op, left, right):
                return logic.atom(logic.order(self._formula(left), self._formula(right)), OUTCOMES[op])
            case Not(part):
                return logic.negation(self.predicate(part))
            case All(parts):
                return logic.all_of(map(self.predicate, parts))
            case AnyOf(parts):
                return logic.any_of(map(self.predicate, parts))
            case _:
                assert_never(predicate)

    def score(self, expert: int) -> Score:
        model, logic = self._model, self._logic
        weights: Weights = defaultdict(
            Fraction, {TRUE: Fraction(model.experts[expert].intercept) - Fraction(model.cutoff)}
        )
        required, kernels = list[Condition](), []
        for term in model.terms[expert]:
            match term:
                case BoxTerm() | TreeTerm():
                    for box in term.boxes if isinstance(term, BoxTerm) else term.leaves():
                        weights[logic.all_of(map(self._side, box.where.items()))] += Fraction(box.weight)
                case LinearTerm():
                    for name, weight in term.weights.items():
                        if weight:
                            add(weights, logic.operation("*", Fraction(weight), logic.or_zero(self._number(name)[0])))
                case KernelTerm():
                    required += [self._number(name)[1] for name in term.kernels.inputs]
                    kernels.append(term.kernels)
                case _:
                    assert_never(term)
        return Score(logic.all_of(required), weights, kernels)

    def kernel_sum(self, kernels: Kernels) -> Number:
        """The sum, in the terms that ranges stand for."""
        logic, total = self._logic, ZERO
        for weight, axes in self._centres(kernels):
            q = reduce(lambda q, axis: logic.term("add_square", q, *axis), axes, ZERO)
            total = logic.term("add_multiple", total, weight, logic.term(kernels.type, q))
        return total

    def exact_kernel_sum(self, kernels: Kernels) -> Number:
        """The sum in exact arithmetic. No code can match it if an input is a tanh."""
        apply, total = self._logic.operation, ZERO
        for weight, axes in self._centres(kernels):
            require(kernels.type == "triweight" or not axes, "a Gaussian kernel is not computed")
            rest: Number = Fraction(1)
            for gamma, number, centre in axes:
                offset = apply("-", number, centre)
                rest = apply("-", rest, apply("*", apply("*", offset, offset), gamma))
            inside = apply("max", rest, Fraction(0))
            total = apply("+", total, apply("*", apply("*", apply("*", weight, inside), inside), inside))
        return total

    def _centres(self, kernels: Kernels) -> list[tuple[Fraction, list[tuple[Fraction, Number, Fraction]]]]:
        """Each kernel's weight and, for each axis, its gamma, input and centre. What a zero cancels is left out."""
        found = []
        for weight, centre in zip(kernels.weights, kernels.centers, strict=True):
            axes = zip(kernels.gamma, kernels.inputs, centre, strict=True)
            used = [(Fraction(gamma), self._number(name)[0], Fraction(place)) for gamma, name, place in axes if gamma]
            found += [(Fraction(weight), used)] if weight else []
        return found

    def _side(self, side: tuple[str, geometry.Condition]) -> Condition:
        if side not in self._conditions:
            self._conditions[side] = self.predicate(self._model.predicate_of(dict([side])))
        return self._conditions[side]

    def _number(self, name: str) -> tuple[Number, Condition]:
        """A feature's or a derived feature's value, and that it has one."""
        if name not in self._numbers:
            self._numbers[name] = self._derive(name)
        return self._numbers[name]

    def _derive(self, name: str) -> tuple[Number, Condition]:
        logic, derived = self._logic, self._derived.get(name)
        if derived and derived.indicator:
            inside = self.predicate(Holds(derived.indicator.feature, derived.indicator))
            return logic.choice(inside, Fraction(1), Fraction(0)), TRUE
        if derived and derived.tanh:
            total: Number = Fraction(derived.tanh.bias)
            for other, weight in derived.tanh.weights.items():
                total = logic.term("add_multiple", total, Fraction(weight), self._number(other)[0]) if weight else total
            return logic.term("tanh", total), logic.all_of(self._number(other)[1] for other in derived.tanh.weights)
        formula = self._model.formulas.get(name, name)
        return self._formula(formula), self.predicate(Not(has_no_value(formula)))

    def _formula(self, formula: Formula) -> Number:
        match formula:
            case Fraction():
                return formula
            case str():
                return self._logic.term("input", self._model.column(formula))
            case Absolute(part):
                return self._logic.absolute(self._formula(part))
            case Operation(op, left, right):
                return self._logic.operation(op, self._formula(left), self._formula(right))
            case _:
                assert_never(formula)


def add(weights: Weights, number: Number) -> None:
    for key, weight in linear_form(number).items():
        weights[key] = weights.get(key, Fraction(0)) + weight
