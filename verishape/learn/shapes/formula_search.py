"""Finding the few differences, products and ratios of two features that make boxes fit better.

Boxes are searched with and without all plausible formulas on offer, and the two are compared on held-out rows. Only if
the formulas win is any taken. Those that the boxes use most are then dropped one by one, unless the fit suffers.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.stats import rankdata

from verishape.geometry import quoted_name
from verishape.learn.formulas import name_for
from verishape.learn.shapes.binned_rows import BinnedRows
from verishape.learn.shapes.box_dictionary import BoxDictionary
from verishape.learn.shapes.composition import Composition, Deadline, Problem
from verishape.learn.shapes.local_search import LocalSearch, Penalty
from verishape.learn.shapes.sample import Sample
from verishape.learn.shapes.shared_search import SharedSearch
from verishape.learn.training_set import TrainingSet

MOST_FOUND, MOST_TRIED, MOST_PAIRED = 6, 10, 10
MOST_ROWS, FEWEST_OF_A_CLASS, FEWEST_VALUES = 12_000, 30, 8
FOLDS, ENOUGH_HELD_OUT = 3, 1_000  # rows of the second largest class
SHAPES, FEATURES_IN_A_SHAPE, PENALTY, RUNS = 16, 3, Penalty.of(1.0), 3
LIKE_SPREADS = 4.0  # a difference makes sense only between features whose spreads are within this ratio
SAME_ORDER = 0.985  # a formula that ranks the rows so like one of its features says nothing new
FORMULA_FACE = 1.5  # a bound on a formula counts as so many on features, since there are more to choose from
CLEARLY = 2.0  # standard errors
FORMULA_COST, FORMULA_SHARE = 6.0, 2e-3  # what a formula must save: so much, and this share of the loss


def with_found_formulas(
    data: TrainingSet, seed: int, deadline: Deadline, progress: Callable[[str], None]
) -> TrainingSet:
    """The set with a column for each formula that proves its use. There may be none."""
    rng = np.random.default_rng(seed)
    sample = Sample.of(data).thinned(MOST_ROWS, rng)
    numeric = [j for j, feature in enumerate(data.blank.features) if feature.categories is None]
    numeric = [j for j in numeric if len(np.unique(sample.values[:, j])) >= FEWEST_VALUES]
    second_largest = sorted([0, *np.bincount(sample.labels, sample.copies)])[-2]
    if len(numeric) < 2 or second_largest < FEWEST_OF_A_CLASS:
        return data
    progress("searching for formulas")
    rows = replace(data, values=sample.values, labels=sample.labels, weights=sample.weights)
    if len(numeric) > MOST_PAIRED:
        plain = FormulaTrial.of(rows, [], deadline)
        numeric = sorted(sorted(numeric, key=plain.worth([plain.fit([])]).__getitem__)[-MOST_PAIRED:])
    texts = [text for pair in combinations(numeric, 2) for text in _plausible(rows, *pair)]
    if not (texts := [text for text in texts if text not in data.formulas.values()]):
        return data
    folds = sample.fold_shares(FOLDS, rng)[: int(np.ceil(FOLDS * ENOUGH_HELD_OUT / second_largest))]
    texts = FormulaTrial.of(rows, texts, deadline).validated(folds)
    return data.with_formulas(_named(FormulaTrial.of(rows, texts, deadline).needed(), data)) if texts else data


def _named(texts: Sequence[str], data: TrainingSet) -> dict[str, str]:
    named: dict[str, str] = {}
    for text in texts:
        named[name_for(text, {*data.positions, *named})] = text
    return named


def _plausible(data: TrainingSet, first: int, second: int) -> Iterator[str]:
    """The formulas of two features that have a value wherever both do, and order the rows as neither does."""
    a, b = (quoted_name(data.features[j].name) for j in (first, second))
    both = data.values[:, [first, second]]
    x, y = both[~np.isnan(both).any(axis=1)].T
    if len(x) < FEWEST_OF_A_CLASS:
        return
    with np.errstate(all="ignore"):
        options = {f"{a} * {b}": x * y}
        if y.std() / LIKE_SPREADS <= x.std() <= y.std() * LIKE_SPREADS:
            options |= {f"{a} - {b}": x - y} if x.mean() >= y.mean() else {f"{b} - {a}": y - x}
        options |= {f"{a} / {b}": x / y} if y.min() > 0 else {f"{b} / {a}": y / x} if x.min() > 0 else {}
        likeness = np.abs(np.corrcoef(rankdata([x, y, *options.values()], axis=1))[2:, :2]).max(axis=1)
    for (text, values), like in zip(options.items(), likeness, strict=True):
        if like < SAME_ORDER and np.isfinite(values).all():
            yield text


@dataclass(frozen=True, eq=False)
class FormulaTrial:
    """Quick fits of boxes on the set's own columns and on some of these formulas, whose columns come last."""

    data: TrainingSet
    texts: Sequence[str]
    dictionary: BoxDictionary
    deadline: Deadline

    @classmethod
    def of(cls, data: TrainingSet, texts: Sequence[str], deadline: Deadline) -> "FormulaTrial":
        wide = data.with_formulas(_named(texts, data))
        sizes = np.where(np.arange(len(wide.features)) < len(data.features), 1.0, FORMULA_FACE)
        rows = BinnedRows(wide.features, wide.values, wide.weights, formulas=wide.formulas)
        return cls(data, texts, BoxDictionary(rows, FEATURES_IN_A_SHAPE, FEATURES_IN_A_SHAPE + 1, (), sizes), deadline)

    def validated(self, folds: Sequence[np.ndarray]) -> list[str]:
        """The formulas that the boxes use most, the best first; none unless they lower the held-out loss."""
        data, fits, gain, variance = self.data, [], 0.0, 0.0
        plain, loss = self.of(data, [], self.deadline), self._search([], 0.0).loss
        for held in folds:
            fits.append(self.fit(self.texts, held=held))
            gains = loss(plain.fit([], held=held).scores(), data.labels) - loss(fits[-1].scores(), data.labels)
            gain, variance = gain + data.weights * held @ gains, variance + data.weights * held @ gains**2
        if gain <= CLEARLY * np.sqrt(variance):
            return []
        worth = self.worth(fits)[len(data.features) :]
        return [self.texts[k] for k in np.argsort(-worth, kind="stable")[:MOST_TRIED] if worth[k] > 0]

    def needed(self) -> list[str]:
        """Those without which the fit is worse. The last are tried first."""
        kept = list(self.texts)
        best = self.fit(kept)
        for text in reversed(self.texts):
            column = len(self.data.features) + self.texts.index(text)
            others = [other for other in kept if other != text]
            clear = np.array([all(face.column != column for face in box) for box in best.shapes], bool)
            fit = best if clear.all() else self.fit(others, start=best.keep(clear))
            if fit.value < best.value * (1 + FORMULA_SHARE) + FORMULA_COST:
                best, kept = fit, others
        return kept[:MOST_FOUND]

    def fit(
        self, texts: Sequence[str], *, held: np.ndarray | float = 0.0, start: Composition | None = None
    ) -> Composition:
        """Boxes that may bound these of the formulas. `held` is the share of each row that is held out."""
        search = self._search(texts, held)
        current = search.problem.composed([]) if start is None else start
        for _ in range(RUNS if start is None else 1):
            current = search.run(current)
        return current

    def worth(self, fits: Sequence[Composition]) -> np.ndarray:
        """For each column, how much the scores vary with the shapes that read it."""
        worth = np.zeros(len(self.dictionary.rows.features))
        for fit in fits:
            for box, value in zip(fit.shapes, np.sqrt(fit.worth(self.data.weights)), strict=True):
                worth[[face.column for face in box]] += value
        return worth

    def _search(self, texts: Sequence[str], held: np.ndarray | float) -> LocalSearch | SharedSearch:
        data, own, count = self.data, len(self.data.features), len(self.data.classes)
        dictionary = self.dictionary.on_columns([*range(own), *(own + self.texts.index(text) for text in texts)])
        signs = (1,) if count > 2 else (1, -1)
        problem = Problem(dictionary, data.labels, count, data.weights * (1 - held), SHAPES, signs, self.deadline)
        return SharedSearch(problem, PENALTY) if count > 2 else LocalSearch(problem, PENALTY)
