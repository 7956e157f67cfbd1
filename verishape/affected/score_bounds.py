"""Bounds on a model's scores at many inputs, and over many cells."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, assert_never

import numpy as np

from verishape.affected.cells import Cells
from verishape.affected.forests import ForestWalk
from verishape.affected.judging import Bounds, Moves
from verishape.affected.leaves import Leaves, Reached
from verishape.affected.ranges import Ranges, combined, sum_above, sum_below
from verishape.claims.translator import Translator
from verishape.expressions.predicates import meets
from verishape.model import Model, fast
from verishape.model.derived import Approximate
from verishape.model.parts import Tanh
from verishape.model.terms import AnyTerm, BoxTerm, KernelTerm, LinearTerm, TreeTerm
from verishape.numeric.doubles import EPSILON, LIBM_ERROR, UNDERFLOW

KERNEL_CHUNK = 2**16


class Estimate(NamedTuple):
    exact: Bounds  # on the exact scores
    rounding: np.ndarray  # in one column: how far an imported model's native scores may lie from those

    @property
    def native(self) -> Bounds:
        return self.exact.widened(self.rounding) if self.rounding.any() else self.exact

    def take(self, chosen: np.ndarray) -> "Estimate":
        return Estimate(self.exact.take(chosen), self.rounding[chosen])


def estimate_at(model: Model, inputs: np.ndarray) -> Estimate:
    return Estimate(_bounds_of(fast.class_scores(model, inputs)), fast.native_rounding(model, inputs)[:, None])


class ScoreBounds:
    """Over the cells of some encoded rows.

    An expert's score there is what its *stepwise* terms give the row itself, plus how far the leaves move that, plus
    its *gradual* terms: the linear terms and kernels that read a varied feature.
    """

    def __init__(self, translator: Translator, varied: tuple[str, ...]) -> None:
        self._model = model = translator.model
        self._varied, space, scores = varied, translator.space, translator.scores
        formulas = {space.variable(model, name): formula for name, formula in model.formulas.items()}
        experts = scores.of(model, {name: name for name in model.positions})
        factors = [scores.factors(replace(score, forest=None), space.domain) for score in experts]
        forests = [(score.expert, score.forest) for score in experts if score.forest]
        self._forests = [
            (place, ForestWalk(own, space)) for place, own in forests if any(map(self._is_varied, own.names))
        ]
        self.leaves = Leaves(space, factors, scores.denominator, formulas, varied)
        self._gradual = [[part for term in terms for part in self._gradual_parts(term)] for terms in model.terms]
        self._stepwise = [[part for term in terms for part in self._stepwise_parts(term)] for terms in model.terms]
        names = {name for terms in self._gradual for term in terms for name in term.names}
        self.gradual_inputs = {source for name in names for source in model.sources(name)}

    def stepwise_at(self, rows: np.ndarray) -> Bounds:
        """With a column for each expert."""
        columns, totals = self._model.columns(rows), []
        for expert, terms in zip(self._model.experts, self._stepwise, strict=True):
            low = high = np.full(len(rows), expert.intercept)
            for term in terms:
                own = _bounds_of(term.approximate(columns))
                low, high = sum_below(low, own.low), sum_above(high, own.high)
            for name in (name for term in terms for name in term.required):
                absent = np.isnan(columns.numbers(name).values)
                low, high = np.where(absent, -np.inf, low), np.where(absent, -np.inf, high)
            totals.append((low, high))
        return Bounds(*np.array(totals).reshape(len(totals), 2, len(rows)).transpose(1, 2, 0))

    def over(
        self, cells: Cells, reached: Reached, stepwise: Bounds, rounding: np.ndarray
    ) -> tuple[Estimate, Moves, np.ndarray]:
        """The bounds, the moves from each cell's row, and where the stepwise terms are constant.

        The last two arguments are of that row.
        """
        least, most, rises, falls = reached.bounds()
        errors = self.leaves.errors * (rises | falls)
        low = sum_below(stepwise.low, sum_below(least, -errors))
        high = sum_above(stepwise.high, sum_above(most, errors))
        is_settled = reached.is_settled
        for expert, forest in self._forests:
            changes = forest.over(cells)
            low[:, expert] = sum_below(low[:, expert], changes.least)
            high[:, expert] = sum_above(high[:, expert], changes.most)
            rises[:, expert] |= changes.rises
            falls[:, expert] |= changes.falls
            is_settled &= changes.is_settled
        abstains, sizes = stepwise.high == -np.inf, np.zeros(len(cells))
        for expert, terms in enumerate(self._gradual):
            for term in terms:
                values, may_rise, may_fall = self._over(term, cells)
                low[:, expert] = np.where(values.missing, -np.inf, sum_below(low[:, expert], values.low))
                high[:, expert] = sum_above(high[:, expert], values.high)
                abstains[:, expert] |= ~values.has_values
                rises[:, expert] |= may_rise
                falls[:, expert] |= may_fall
                sizes += values.absolute().high if isinstance(term, LinearTerm) else 0
        low = np.where(abstains | np.isnan(low), -np.inf, low)
        high = np.where(abstains, -np.inf, np.where(np.isnan(high), np.inf, high))
        if relative := self._model.relative_rounding:
            rounding = rounding + relative * sizes[:, None] * fast.WIDER
        bounds = Bounds(self._by_class(low, -np.inf), self._by_class(high, -np.inf))
        return Estimate(bounds, rounding), Moves(self._by_class(rises, False), self._by_class(falls, False)), is_settled

    def _by_class(self, by_expert: np.ndarray, without_any: float) -> np.ndarray:
        largest = [by_expert[:, own].max(axis=1, initial=without_any) for own in self._model.experts_by_class]
        return np.column_stack(largest)

    def _is_varied(self, name: str) -> bool:
        return not self._model.sources(name).isdisjoint(self._varied)

    def _gradual_parts(self, term: AnyTerm) -> Iterator[LinearTerm | KernelTerm]:
        """Each linear weight is a term of its own, as a native sum has it."""
        match term:
            case LinearTerm(weights=weights):
                yield from (LinearTerm({name: weights[name]}) for name in sorted(term.names) if self._is_varied(name))
            case KernelTerm():
                yield from [term] if any(map(self._is_varied, term.names)) else []
            case BoxTerm() | TreeTerm():
                return
            case _:
                assert_never(term)

    def _stepwise_parts(self, term: AnyTerm) -> list[AnyTerm]:
        if not any(self._gradual_parts(term)):
            return [term]
        weights = term.weights if isinstance(term, LinearTerm) else {}
        fixed = {name: weight for name, weight in weights.items() if not self._is_varied(name)}
        return [LinearTerm(fixed)] if fixed else []

    def _over(self, term: LinearTerm | KernelTerm, cells: Cells) -> tuple[Ranges, np.ndarray, np.ndarray]:
        """A term's values, which are missing where it abstains; whether it may rise from the row; whether fall."""
        if isinstance(term, KernelTerm):
            inputs = [self._ranges(name, cells) for name in term.required]
            return _kernels_over(term, inputs), np.ones(len(cells), bool), np.ones(len(cells), bool)
        ((name, weight),) = term.weights.items()
        values, own = self._ranges(name, cells).or_zero(), self._ranges(name, cells.at_rows()).or_zero()
        grows, shrinks = values.high > own.low, values.low < own.high
        return (_scaled(values, weight), grows, shrinks) if weight > 0 else (_scaled(values, weight), shrinks, grows)

    def _ranges(self, name: str, cells: Cells) -> Ranges:
        """Of a feature or a derived feature."""
        model = self._model
        derived = next((derived for derived in model.derived if derived.name == name), None)
        if derived and derived.indicator:
            feature = derived.indicator.feature
            may, must = cells.truth(meets(model.formulas.get(feature, feature), derived.indicator))
            return Ranges(must.astype(float), may.astype(float), np.zeros(len(cells), bool))
        if derived and derived.tanh:
            return self._tanh_over(derived.tanh, cells)
        return cells.ranges(model.formulas.get(name, name))

    def _tanh_over(self, tanh: Tanh, cells: Cells) -> Ranges:
        total = Ranges.of(np.full(len(cells), tanh.bias))
        for name, weight in tanh.weights.items():
            total = combined("+", total, _scaled(self._ranges(name, cells), weight))
        return Ranges(np.tanh(total.low) - LIBM_ERROR, np.tanh(total.high) + LIBM_ERROR, total.missing)


def _scaled(values: Ranges, weight: float) -> Ranges:
    return combined("*", values, Ranges.of(np.full(len(values.low), weight)))


def _bounds_of(approximate: Approximate) -> Bounds:
    """Where a sum has overflowed, there are none."""
    values, errors = approximate
    overflowed = ~(errors < np.inf) | ~(values < np.inf)
    low, high = sum_below(values, -errors), sum_above(values, errors)
    return Bounds(np.where(overflowed, -np.inf, low), np.where(overflowed, np.inf, high))


def _kernels_over(term: KernelTerm, inputs: list[Ranges]) -> Ranges:
    """Each kernel at the nearest place to its centre, and at the furthest."""
    kernels, count = term.kernels, len(inputs[0].low)
    weights, centers = np.array(kernels.weights), np.array(kernels.centers).reshape(term.size, len(inputs))
    gains, losses = np.maximum(weights, 0), np.minimum(weights, 0)
    low, high, step = np.empty(count), np.empty(count), max(1, KERNEL_CHUNK // max(1, term.size))
    for chunk in (slice(start, start + step) for start in range(0, count, step)):
        nearest, furthest = np.zeros((2, len(low[chunk]), term.size))
        for values, gamma, places in zip(inputs, kernels.gamma, centers.T, strict=True):
            if gamma:
                past, short = values.low[chunk, None] - places, places - values.high[chunk, None]
                nearest += np.square(np.sqrt(gamma) * np.maximum(np.maximum(past, short), 0))
                furthest += np.square(np.sqrt(gamma) * np.minimum(past, short))
        tallest, lowest = (
            np.exp(-q) if kernels.type == "gaussian" else np.maximum(1 - q, 0) ** 3 for q in (nearest, furthest)
        )
        low[chunk], high[chunk] = lowest @ gains + tallest @ losses, tallest @ gains + lowest @ losses
    error = (LIBM_ERROR + EPSILON * (term.size + 4 * len(inputs) + 32)) * np.abs(weights).sum() + UNDERFLOW
    has_values = np.all([values.has_values for values in inputs], axis=0)
    missing = np.any([values.missing for values in inputs], axis=0)
    return Ranges(np.where(has_values, low - error, np.inf), np.where(has_values, high + error, -np.inf), missing)
