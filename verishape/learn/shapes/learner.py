"""From rows to shapes: choose the dictionary and the regularisation by validation, then search all rows."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from verishape.geometry import Where
from verishape.learn.shapes.atoms import atom_columns
from verishape.learn.shapes.boxes import Boxes, Restriction
from verishape.learn.shapes.calibration import Scored
from verishape.learn.shapes.composition import Composition, Deadline, Dictionary, Search, Task
from verishape.learn.shapes.generation import Generation
from verishape.learn.shapes.grid import Grid
from verishape.learn.shapes.listed import Listed, bumps, centres, hypercubes
from verishape.learn.shapes.sample import Sample
from verishape.learn.shapes.selection import Penalty, Selection
from verishape.learn.shapes.validation import Folds, Setting, Trial
from verishape.model import Model

SEARCH_ROWS = 100_000
WIDTHS = (2.0, 1.0, 0.5)
LADDER_RATIO = 1.5
WEAKEST_PENALTY, LARGEST_BUDGET = 0.02, 400.0
UNVALIDATED_PENALTY, UNVALIDATED_BUDGET = 0.1, 16.0
IGNORED = 1e-6  # as a share of a row's cost; not 0, so that the search always sees both classes
VALIDATION_SHARE = 0.6  # of the time left


@dataclass(frozen=True)
class Settings:
    """The estimator's arguments, once checked."""

    limit: int
    max_conditions: int
    dictionary: str | Sequence[Where]
    hinge: bool
    budget: float | None
    signs: tuple[int, ...]
    through_cvxpy: bool
    width: float | None
    class_costs: tuple[float, float]
    recall: tuple[int, float] | None  # the sign of a class, and the share of it that must be found
    seed: int


@dataclass(frozen=True)
class Demands:
    """What a spec asks of the search."""

    restrictions: Sequence[Restriction] = ()
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    may_be_missing: Collection[str] = ()
    lost: Callable[[Sample], np.ndarray] | None = None  # which rows the spec makes wrong, whatever the shapes


@dataclass(frozen=True, eq=False)
class Draft:
    """Shapes as atoms, with their values on all the rows, and the objective that sets their weights."""

    composition: Composition
    task: Task
    search: Search
    held_out: Scored | None


@dataclass(frozen=True, eq=False)
class Learner:
    settings: Settings
    blank: Model
    sample: Sample
    deadline: Deadline
    progress: Callable[[str], None]
    demands: Demands = field(default_factory=Demands)

    def draft(self, guards: Sequence[Where] = ()) -> Draft:
        """The best shapes. Each of the spec's own boxes takes the place of one, and settles the rows within it."""
        sample, task, folds, trial = self.validated
        settled = atom_columns(self.blank, guards, sample.values).any(axis=0)
        enough, trial = self._fewest or (task.limit, trial)
        task = replace(
            task, limit=min(enough, task.limit - len(guards)), costs=task.costs * np.where(settled, IGNORED, 1)
        )
        setting = trial.setting if trial else self._unvalidated()
        self.progress(f"choosing shapes on {len(sample.signs):,} distinct rows")
        pooled = [term for fit in (trial.fits if trial else ()) for term in zip(fit.shapes, fit.signs, strict=True)]
        found = setting(task).run(task.composed(list(dict.fromkeys(pooled))), thorough=True)
        atoms = tuple(map(task.dictionary.atom, found.shapes))
        on_all_rows = replace(found, shapes=atoms, columns=atom_columns(self.blank, atoms, self.sample.values))
        whole = self._task(task.dictionary, self.sample)
        held_out = folds.scored(trial.fits, sample.weights) if folds and trial else None
        return Draft(on_all_rows, whole, setting(whole), held_out)

    @cached_property
    def validated(self) -> tuple[Sample, Task, Folds | None, Trial | None]:
        """The rows to search, and the best dictionary and setting. A class of very few rows allows no validation."""
        rng = np.random.default_rng(self.settings.seed)
        sample = self.sample.thinned(SEARCH_ROWS, rng)
        shares, deadline = sample.held_out_shares(rng), self.deadline.share(VALIDATION_SHARE)
        best: tuple[Task, Folds, Trial] | None = None
        for dictionary in self._dictionaries(sample, rng):
            task = self._task(dictionary, sample)
            if not shares:
                return sample, task, None, None
            folds = Folds(replace(task, deadline=deadline), shares)
            trial = folds.best(self._ladder(task.costs.sum()), self.progress)
            if best is None or trial.loss < best[2].loss:
                best = task, folds, trial
            if deadline.passed():
                break
        assert best is not None
        return sample, *best

    @cached_property
    def _fewest(self) -> tuple[int, Trial] | None:
        _, _, folds, trial = self.validated
        searched = self.settings.dictionary == "boxes" and not self.settings.hinge
        return folds.fewest(trial) if folds and trial and searched else None

    def _task(self, dictionary: Dictionary, sample: Sample) -> Task:
        costs = sample.weights * np.take(self.settings.class_costs, sample.signs > 0)
        costs *= sample.weights.sum() / costs.sum()
        if self.demands.lost:
            costs[self.demands.lost(sample)] *= IGNORED
        return Task(dictionary, sample.signs, costs, self.settings.limit, self.settings.signs, self.deadline)

    def _ladder(self, rows: float) -> Iterator[Setting]:
        """From the strongest regularisation to the weakest."""
        if not self.settings.hinge:
            strength = max(np.sqrt(rows) / 4, 2.0)  # the gradient of a useless shape is about this large
            while strength > WEAKEST_PENALTY:
                yield self._penalised(strength)
                strength /= LADDER_RATIO
        elif self.settings.budget is not None:
            yield self._budgeted(self.settings.budget)
        else:
            budget = 2.0  # the least that takes a score from one margin to the other
            while budget < LARGEST_BUDGET:
                yield self._budgeted(budget)
                budget *= LADDER_RATIO

    def _unvalidated(self) -> Setting:
        if self.settings.hinge:
            return self._budgeted(self.settings.budget or UNVALIDATED_BUDGET)
        return self._penalised(UNVALIDATED_PENALTY)

    def _penalised(self, strength: float) -> Setting:
        return partial(Selection, penalty=Penalty.of(strength), budget=self.settings.budget)

    def _budgeted(self, budget: float) -> Setting:
        return partial(Generation, budget=budget, through_cvxpy=self.settings.through_cvxpy)

    def _dictionaries(self, sample: Sample, rng: np.random.Generator) -> Iterator[Dictionary]:
        """One dictionary, or one for each width to be tried."""
        kind = self.settings.dictionary
        if not isinstance(kind, str):
            yield Listed(self.blank, kind, sample.values)
            return
        most = self.settings.max_conditions
        if sizes := {"boxes": (most, 2 * most), "halfspaces": (1, 1), "slabs": (1, 2)}.get(kind):
            yield self._boxes(sample, *sizes)
            return
        if not (columns := self._telling_columns(sample)):
            yield Listed(self.blank, [{}], sample.values)
            return
        gappy = {
            f.name for f, gap in zip(self.blank.features, np.isnan(self.sample.values).any(axis=0), strict=True) if gap
        }
        kernels = partial(bumps, compact=kind == "triweight", may_be_missing=gappy.union(self.demands.may_be_missing))
        rows = centres(sample, rng)
        for width in WIDTHS if self.settings.width is None else (self.settings.width,):
            atoms = (hypercubes if kind == "hypercubes" else kernels)(self.blank, sample, columns, rows, width)
            yield Listed(self.blank, atoms, sample.values)

    def _boxes(self, sample: Sample, max_features: int, max_sides: int) -> Boxes:
        restrictions = self.demands.restrictions
        sides = [side for restriction in restrictions for side in restriction.region.items()]
        grid = Grid(self.blank.features, sample.values, sample.weights, sides, self.demands.orders)
        return Boxes(grid, max_features, max_sides, restrictions)

    def _telling_columns(self, sample: Sample) -> list[int]:
        """The features that hypercubes and kernels read: those that boxes find most use for."""
        varied = {restriction.feature for restriction in self.demands.restrictions}
        free = [j for j, feature in enumerate(self.blank.features) if feature.name not in varied]
        if len(free) <= self.settings.max_conditions:
            return free
        task = replace(self._task(self._boxes(sample, 2, 3), sample), limit=20, signs=(1, -1))
        found = Selection(task, Penalty.of(1.0)).run(task.composed([]))
        worth = np.zeros(len(self.blank.features))
        for box, value in zip(found.shapes, np.sqrt(found.worth(task.costs)), strict=True):
            worth[[side.column for side in box]] += value
        return sorted(sorted((j for j in free if worth[j]), key=lambda j: -worth[j])[: self.settings.max_conditions])
