"""From rows to shapes: choose the dictionary and the regularisation by validation, then search all rows."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.stats import entropy

from verishape.geometry import Where
from verishape.learn.enforcement import RequirementBox, Restriction
from verishape.learn.shapes.assembly import shape_columns
from verishape.learn.shapes.binned_rows import BinnedRows
from verishape.learn.shapes.box_dictionary import BoxDictionary
from verishape.learn.shapes.column_generation import ColumnGeneration
from verishape.learn.shapes.composition import Composition, Deadline, Dictionary, Problem, ShapeSearch
from verishape.learn.shapes.explicit_dictionary import ExplicitDictionary, centres, hypercubes, kernels_on
from verishape.learn.shapes.linear_dictionary import LinearAndBoxDictionary, linear_shapes
from verishape.learn.shapes.local_search import LocalSearch, Penalty
from verishape.learn.shapes.losses import Scored
from verishape.learn.shapes.sample import Sample
from verishape.learn.shapes.shared_search import SharedSearch
from verishape.learn.shapes.validation import FoldFits, Folds, SearchMaker
from verishape.learn.training_set import TrainingSet

SEARCH_ROWS = 100_000
WIDTHS = (2.0, 1.0, 0.5)
LOOSENING = 1.5  # the ratio of one strength of regularisation to the next
WEAKEST_PENALTY, LARGEST_BUDGET = 0.02, 400.0
UNVALIDATED_PENALTY, UNVALIDATED_BUDGET = 0.1, 16.0
IGNORED = 1e-6  # as a share of a row's cost; not 0, so that the search always sees every class
NEGLIGIBLE_LOSS = 0.005  # of a constant's. Where a spec explains most, shapes that together save less are left out
VALIDATION_SHARE = 0.6  # of the time left


class Recall(NamedTuple):
    label: int
    share: float  # of that class's rows, which must get it


@dataclass(frozen=True)
class ShapeOptions:
    """The estimator's arguments, once checked."""

    limit: int
    max_conditions: int
    dictionary: str | Sequence[Where]
    linear: bool  # whether linear terms are on offer beside boxes
    hinge: bool
    budget: float | None
    signs: tuple[int, ...]
    through_cvxpy: bool
    width: float | None
    class_costs: np.ndarray
    recall: Recall | None
    seed: int


@dataclass(frozen=True)
class SpecLimits:
    """What a spec asks of the search."""

    restrictions: Sequence[Restriction] = ()
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    may_be_missing: Collection[str] = ()
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # over which boxes must outweigh slopes
    overruled: Callable[[Sample], np.ndarray] | None = None  # which rows the spec makes wrong, whatever the shapes
    boxes: Sequence[RequirementBox] = ()  # validation leaves out the rows that these settle
    least_size: int = 0  # validation may cut the number of shapes down to this


@dataclass(frozen=True, eq=False)
class Draft:
    """Shapes in the model's terms, with their values on all the rows, and the objective that sets their weights."""

    composition: Composition
    problem: Problem
    search: ShapeSearch
    searched: Composition  # the same shapes as the dictionary knows them
    contrasts: list[np.ndarray]  # as the dictionary gives them for each shape
    settled: np.ndarray  # which rows get their class from a spec's box
    held_out: Scored | None  # the other rows that validation held out
    held_out_share: float


class Validated(NamedTuple):
    """The rows to search, and the best dictionary and regularisation. A class of very few rows allows no folds."""

    sample: Sample
    problem: Problem
    folds: Folds | None
    best: FoldFits | None


@dataclass(frozen=True, eq=False)
class Learner:
    options: ShapeOptions
    data: TrainingSet
    sample: Sample
    deadline: Deadline
    progress: Callable[[str], None]
    limits: SpecLimits = field(default_factory=SpecLimits)

    def draft(self, required: Sequence[RequirementBox] = (), earlier: Draft | None = None) -> Draft:
        """The best shapes. Each box that a spec requires takes the place of one."""
        sample, problem, folds, best = self.validated
        enough, best = self._fewest or (problem.limit, best)
        limit = min(enough, self.options.limit - len(required))
        problem = replace(self._problem(problem.dictionary, sample, required), limit=limit)
        search_of = best.search_of if best else self._unvalidated()
        self.progress(f"choosing shapes on {len(sample):,} distinct rows")
        fits = [earlier.searched] if earlier else best.fits if best else []
        pooled = dict.fromkeys(term for fit in fits for term in zip(fit.shapes, fit.signs, strict=True))
        found = search_of(problem).run(problem.composed(list(pooled)), thorough=True)
        shapes = tuple(map(problem.dictionary.in_model, found.shapes))
        on_all_rows = replace(found, shapes=shapes, columns=shape_columns(self.data.blank, shapes, self.sample.values))
        whole, held_out, share = self._problem(problem.dictionary, self.sample), None, 0.0
        if folds and best:
            held_out = folds.scored(best.fits, sample.weights * ~self._settled(sample, required))
            share = folds.scored(best.fits, sample.weights).weights.sum() / self.sample.weights.sum()
        settled = self._settled(self.sample, required)
        return Draft(on_all_rows, whole, search_of(whole), found, problem.contrasts(found), settled, held_out, share)

    def _settled(self, sample: Sample, boxes: Sequence[RequirementBox]) -> np.ndarray:
        deciding = [box.where for box in boxes if len(box.allowed) == 1]
        return np.asarray(shape_columns(self.data.blank, deciding, sample.values).any(axis=0))

    @cached_property
    def validated(self) -> Validated:
        rng = np.random.default_rng(self.options.seed)
        sample = self.sample.thinned(SEARCH_ROWS, rng)
        shares, deadline = sample.held_out_shares(rng), self.deadline.share(VALIDATION_SHARE)
        tried: list[tuple[Problem, Folds, FoldFits]] = []
        for dictionary in self._dictionaries(sample, rng):
            problem = self._problem(dictionary, sample, self.limits.boxes)
            problem = replace(problem, limit=max(1, problem.limit - len(self.limits.boxes)))
            if not shares:
                return Validated(sample, problem, None, None)
            folds = Folds(replace(problem, deadline=deadline), shares)
            tried.append((problem, folds, folds.best(self._searches(problem.costs.sum()), self.progress)))
            tried = [min(tried, key=lambda entry: entry[2].loss)]
            if deadline.passed():
                break
        return Validated(sample, *tried[0])

    @cached_property
    def _fewest(self) -> tuple[int, FoldFits] | None:
        sample, problem, folds, best = self.validated
        if not (folds and best) or self.options.dictionary != "boxes" or self.options.hinge:
            return None
        slack = NEGLIGIBLE_LOSS * _loss_of_a_constant(sample.labels, self._costs(sample)) / problem.costs.sum()
        return folds.fewest(best, self.limits.least_size, slack if self.mostly_explained(self.limits.boxes) else 0.0)

    def mostly_explained(self, boxes: Sequence[RequirementBox]) -> bool:
        """Whether a spec's boxes alone save most of a constant's loss, as the laws behind a table do."""
        labels, costs = self.sample.labels, self._costs(self.sample)
        wrong = np.zeros(len(labels), bool)
        for box in boxes:
            wrong |= self.data.blank.inside(box.where, self.sample.values) & ~np.isin(labels, list(box.allowed))
        left = _loss_of_a_constant(labels, costs * (wrong | ~self._settled(self.sample, boxes)))
        return 2 * left < _loss_of_a_constant(labels, costs)

    def _costs(self, sample: Sample) -> np.ndarray:
        costs = sample.weights * self.options.class_costs[sample.labels]
        return costs * (sample.weights.sum() / costs.sum())

    def _problem(self, dictionary: Dictionary, sample: Sample, required: Sequence[RequirementBox] = ()) -> Problem:
        costs = self._costs(sample)
        if self.limits.overruled:
            costs[self.limits.overruled(sample)] *= IGNORED
        costs[self._settled(sample, required)] *= IGNORED
        count, signs = len(self.data.classes), self.options.signs
        if count > 2 and not any(restriction.direction for restriction in self.limits.restrictions):
            signs = (1,)  # a shape's sign then says only which way it follows the monotone features
        return Problem(dictionary, sample.labels, count, costs, self.options.limit, signs, self.deadline)

    def _searches(self, rows: float) -> Iterator[SearchMaker]:
        """From the strongest regularisation to the weakest."""
        if not self.options.hinge:
            strength = max(np.sqrt(rows) / 4, 2.0)  # the gradient of a useless shape is about this large
            while strength > WEAKEST_PENALTY:
                yield self._penalised(strength)
                strength /= LOOSENING
        elif self.options.budget is not None:
            yield self._budgeted(self.options.budget)
        else:
            budget = 2.0  # the least that takes a score from one margin to the other
            while budget < LARGEST_BUDGET:
                yield self._budgeted(budget)
                budget *= LOOSENING

    def _unvalidated(self) -> SearchMaker:
        if self.options.hinge:
            return self._budgeted(self.options.budget or UNVALIDATED_BUDGET)
        return self._penalised(UNVALIDATED_PENALTY)

    def _penalised(self, strength: float) -> Callable[..., ShapeSearch]:
        search = SharedSearch if len(self.data.classes) > 2 else LocalSearch
        return partial(search, penalty=Penalty.of(strength), budget=self.options.budget)

    def _budgeted(self, budget: float) -> SearchMaker:
        return partial(ColumnGeneration, budget=budget, through_cvxpy=self.options.through_cvxpy)

    def _dictionaries(self, sample: Sample, rng: np.random.Generator) -> Iterator[Dictionary]:
        """One dictionary, or one for each width to be tried."""
        kind, most, blank = self.options.dictionary, self.options.max_conditions, self.data.blank
        if not isinstance(kind, str):
            yield ExplicitDictionary(blank, kind, sample.values)
        elif sizes := {"boxes": (most, 2 * most), "halfspaces": (1, 1), "slabs": (1, 2)}.get(kind):
            boxes = self._boxes(sample, *sizes)
            linear = linear_shapes(self.data, sample, self.limits.ranges) if self.options.linear else []
            both = LinearAndBoxDictionary(boxes, linear, self.data, sample, self.limits.restrictions)
            yield both if linear else boxes
        elif not (columns := self._telling_columns(sample)):
            yield ExplicitDictionary(blank, [{}], sample.values)
        else:
            incomplete = [name for name, j in blank.positions.items() if np.isnan(self.sample.values[:, j]).any()]
            may_be_missing = {*incomplete, *self.limits.may_be_missing}
            kernels = partial(kernels_on, compact=kind == "triweight", may_be_missing=may_be_missing)
            rows = centres(sample, rng)
            for width in WIDTHS if self.options.width is None else (self.options.width,):
                shapes = (hypercubes if kind == "hypercubes" else kernels)(blank, sample, columns, rows, width)
                yield ExplicitDictionary(blank, shapes, sample.values)

    def _boxes(self, sample: Sample, max_features: int, max_faces: int) -> BoxDictionary:
        restrictions = self.limits.restrictions
        edges = [edge for restriction in restrictions for edge in restriction.region.items()]
        rows = BinnedRows(
            self.data.features, sample.values, sample.weights, edges, self.limits.orders, self.data.formulas
        )
        return BoxDictionary(rows, max_features, max_faces, restrictions)

    def _telling_columns(self, sample: Sample) -> list[int]:
        """The features that hypercubes and kernels read: those that boxes find most use for."""
        varied = {restriction.name for restriction in self.limits.restrictions}
        free = [j for name, j in self.data.blank.positions.items() if name not in varied]
        if len(free) <= self.options.max_conditions:
            return free
        problem = replace(self._problem(self._boxes(sample, 2, 3), sample), limit=20, signs=(1, -1))
        found = self._penalised(1.0)(problem, budget=None).run(problem.composed([]))
        worth = np.zeros(len(self.data.features))
        for box, value in zip(found.shapes, np.sqrt(found.worth(problem.costs)), strict=True):
            worth[[face.column for face in box]] += value
        return sorted(sorted((j for j in free if worth[j]), key=lambda j: -worth[j])[: self.options.max_conditions])


def _loss_of_a_constant(labels: np.ndarray, costs: np.ndarray) -> float:
    return float(costs.sum() * entropy(np.bincount(labels, costs))) if costs.any() else 0.0
