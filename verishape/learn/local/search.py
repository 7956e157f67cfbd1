"""What the two searches for local models share: the axes, the ranking of their projections, and the kernels to try."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from msgspec.structs import replace

from verishape.learn.local.axes import Axis, Projection, spreads
from verishape.learn.local.options import LocalOptions, Progress
from verishape.learn.local.pairs import pair_axes
from verishape.learn.local.projections import ProjectionRanking
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Expert, Model
from verishape.model.terms import terms_of
from verishape.model.validation import MAX_EXPERTS

GAMMAS = 0.25, 1.0, 4.0, 16.0  # for features in units of their spread
Found = TypeVar("Found")


class EnsembleSearch(ABC):
    """Finds local models for class 1 of two, on some axes and on the pair features that it makes of them."""

    def __init__(
        self, data: TrainingSet, axes: list[Axis], options: LocalOptions, seed: int, progress: Progress
    ) -> None:
        self.data, self.options, self.seed, self.progress = data, options, seed, progress
        self.most_models = min(options.max_models or MAX_EXPERTS, MAX_EXPERTS - 1)
        random = np.random.default_rng(seed)
        self.axes = axes + pair_axes(data, axes, options.pair_features, random)
        self.ranking = ProjectionRanking(data, self.axes, options, random, progress)

    @abstractmethod
    def experts(self, remaining: np.ndarray) -> list[Expert]:
        """Experts that fire for many of the remaining rows of the other class."""

    def derived(self, experts: Sequence[Expert]) -> list[Derived]:
        """The indicators and pair features that these experts read."""
        read = {name for expert in experts for term in terms_of(expert) for name in term.names}
        return [derived for axis in self.axes for derived in axis.derived if derived.name in read]

    def model(self, experts: Sequence[Expert]) -> Model:
        blank = self.data.blank
        return replace(blank, derived=(*blank.derived, *self.derived(experts)), experts=tuple(experts))

    def fires(self, experts: Sequence[Expert]) -> np.ndarray:
        """For which rows one of these experts fires."""
        return self.model(experts).decide(self.data.inputs) == 1

    def columns_read(self, experts: Sequence[Expert]) -> set[str]:
        """The features and formulas that these experts read, but not the features that only those formulas do."""
        model = self.model(experts)
        names = {name for terms in model.terms for term in terms for name in term.names}
        return set().union(*([name] if name in self.data.formulas else model.sources(name) for name in names))

    def axes_in_use(self, experts: Sequence[Expert]) -> list[Axis]:
        used = self.columns_read(experts) | self.model(experts).used_features
        return [axis for axis in self.axes if axis.name in used]

    def gammas(self, projection: Projection) -> list[float]:
        """The kernels to try, widest first."""
        unit = 1.0 if self.options.scale else float(np.mean(spreads(projection) ** 2))
        return [self.options.gamma] if self.options.gamma else [gamma / unit for gamma in GAMMAS]

    def takes_boxes(self, projection: Projection) -> bool:
        """Whether its local model is made of boxes. Kernels cannot be kept monotone."""
        return self.options.local_model == "shapes" or any(axis.monotone for axis in projection)

    def candidates(self, remaining: np.ndarray) -> list[Projection]:
        """The projections that can hold a local model, most promising first. A box cannot bound a pair feature."""
        ranked = self.ranking.best(remaining)
        return [each for each in ranked if not (self.takes_boxes(each) and any(axis.is_pair for axis in each))]

    def in_threads(self, work: Callable[..., Found], jobs: Iterable[tuple[Any, ...]]) -> list[Found]:
        return Parallel(self.options.n_jobs, prefer="threads")(delayed(work)(*job) for job in jobs)
