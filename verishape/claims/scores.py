"""An expert's score at one input of a query, term by term."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar, assert_never

import numpy as np

from verishape.claims import factors
from verishape.claims.factors import Factor
from verishape.claims.kernels import KernelSum
from verishape.claims.smooth import Smooth
from verishape.claims.space import Names, Space
from verishape.claims.sums import FactorSum
from verishape.geometry import Cell
from verishape.model import Model
from verishape.model.derived import exact_inputs
from verishape.model.reals import Real
from verishape.model.terms import BoxTerm, KernelTerm, LinearTerm, TreeTerm

RECENT = 64  # results that `recently` keeps
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Score:
    model: Model
    expert: int
    names: Names
    renaming: dict[str, str]  # for each of its features and formulas, from the first input's variable to its own
    boxes: BoxTerm | None
    forest: TreeTerm | None
    linear: dict[str, Fraction]  # by variable
    sizes: dict[str, Fraction]  # the native score may be off by the sum of these times the variables' sizes
    smooth: Smooth | None

    @property
    def intercept(self) -> Fraction:
        return Fraction(self.model.experts[self.expert].intercept)

    def reads_any(self, features: tuple[str, ...]) -> bool:
        return not self.model.features_of(self.model.experts[self.expert]).isdisjoint(features)

    def kernels_at(self, space: Space, cell: Cell) -> Real | None:
        """The exact sum of its kernels in a cell throughout which that is constant; None if it abstains there."""
        point = {name: space.value(variable, cell[variable]) for name, variable in self.names.items()}
        inputs = exact_inputs(self.model, point)
        for term in self.model.terms[self.expert]:
            if isinstance(term, KernelTerm):
                return None if any(inputs[name] is None for name in term.required) else term.exact(inputs)
        return Real.of(0)


class Scores:
    """Makes the scores of the models in a space, and keeps what is costly to make."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self._built: dict[tuple[Any, ...], Any] = {}
        self._recent: dict[tuple[Any, ...], Any] = {}

    def of(self, model: Model, names: Names) -> list[Score]:
        """One for each expert."""
        varied = frozenset(name for name, variable in names.items() if name != variable)
        experts = range(len(model.experts))
        return self.once(("scores", id(model), varied), lambda: [self._score(model, e, names) for e in experts])

    def factors(self, score: Score, spans: Cell) -> list[Factor]:
        """The score's boxes and trees, on the variables of the first input. They need only hold within the spans."""
        found, boxes = list[Factor](), score.boxes
        if boxes:
            key = ("factors", id(score.model), score.expert)
            found = self.once(key, lambda: factors.factors_of(score.model, boxes, self.space, self.denominator))
        if forest := score.forest:
            key, splits = ("splits", id(score.model), score.expert), forest.forest.splits
            going_left = self.once(key, lambda: [self.space.pieces_meeting(split.feature, split) for split in splits])
            within = {name: self.space.pieces(name, span) for name, span in spans.items()}
            return found + factors.forest_factors(forest, going_left, within, self.denominator)
        return found

    def factors_reached(self, score: Score, spans: Cell) -> list[Factor]:
        """`factors`, less the options that lie outside the spans. A narrow region of a large model has few left."""
        found = self.factors(score, spans)
        if score.forest or not found:
            return found
        whole = self.once(("sum", id(score.model), score.expert), lambda: FactorSum(found, self.space, 1))
        reached = np.flatnonzero(whole.reached(spans))
        owners = np.searchsorted(whole.starts, reached, "right") - 1
        kept: list[Factor] = [[] for _ in found]
        for owner, option in zip(owners.tolist(), (reached - whole.starts[owners]).tolist(), strict=True):
            kept[owner].append(found[owner][option])
        return kept

    @cached_property
    def denominator(self) -> int:
        """Every box's and leaf's weight is a whole number over this."""
        terms = [term for model in self.space.models for terms in model.terms for term in terms]
        weights = [term.weights for term in terms if isinstance(term, BoxTerm)]
        weights += [term.nodes.weights for term in terms if isinstance(term, TreeTerm)]
        return max(weight.as_integer_ratio()[1] for weight in np.unique(np.concatenate([[0.0], *weights])).tolist())

    def once(self, key: tuple[Any, ...], build: Callable[[], T]) -> T:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]

    def recently(self, key: tuple[Any, ...], build: Callable[[], T]) -> T:
        """`once` for what belongs to one region, and so is soon forgotten."""
        if key not in self._recent:
            value = build()
            if len(self._recent) >= RECENT:
                del self._recent[next(iter(self._recent))]
            self._recent[key] = value
        return self._recent[key]

    def _score(self, model: Model, expert: int, names: Names) -> Score:
        space, boxes, forest, linear, smooth = self.space, None, None, {}, None
        read = {name for term in model.terms[expert] for name in term.names}
        for term in model.terms[expert]:
            match term:
                case BoxTerm():
                    boxes = term
                case TreeTerm():
                    forest = term
                case LinearTerm():
                    linear = self._by_variable(model, [term], names, Fraction)
                case KernelTerm(kernels=kernels):
                    total = self.once(("kernels", id(model), expert), lambda: KernelSum(kernels))
                    smooth = Smooth(space, model, kernels, total, names)
                case _:
                    assert_never(term)
        sizes = {}
        if relative := Fraction(model.relative_rounding):
            every = [term for terms in model.terms for term in terms if isinstance(term, LinearTerm)]
            sizes = self._by_variable(model, every, names, lambda weight: relative * abs(Fraction(weight)))
        formulas = {space.variable(model, n): space.variable(model, n, names) for n in model.formulas if n in read}
        return Score(model, expert, names, names | formulas, boxes, forest, linear, sizes, smooth)

    def _by_variable(
        self, model: Model, terms: list[LinearTerm], names: Names, convert: Callable[[float], Fraction]
    ) -> dict[str, Fraction]:
        totals: dict[str, Fraction] = {}
        for name, weight in (entry for term in terms for entry in term.weights.items() if entry[1]):
            variable = self.space.variable(model, name, names)
            totals[variable] = totals.get(variable, Fraction(0)) + convert(weight)
        return totals
