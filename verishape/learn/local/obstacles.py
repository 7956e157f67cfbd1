"""The preferred rows that keep the local models from separating more."""

from dataclasses import dataclass, replace

import numpy as np

from verishape.errors import listed
from verishape.learn.local.search import EnsembleSearch
from verishape.learn.local.svm import separate
from verishape.learn.training_set import TrainingSet
from verishape.model import Model
from verishape.model.wording import counted, printable

MOST_OUTLIERS = 3  # more preferred rows than this in one place are no outliers
PROJECTIONS = 3
FREED_SHARE, FREED_ROWS, TIMES_USUAL = 0.05, 10, 15  # an outlier is in the way of at least so many rows


@dataclass(frozen=True)
class Obstacle:
    """Preferred rows that stand in the way of rows of the other class."""

    rows: tuple[int, ...]  # by the index of the data frame if that holds integers, else by position
    blocked: tuple[int, ...]
    features: tuple[str, ...]  # where they are outliers; empty if they equal the blocked rows in every feature


def obstacles(data: TrainingSet, given: int, search: EnsembleSearch, model: Model) -> dict[Obstacle, str]:
    """What keeps rows of one class from being separated from the earlier ones, each with its warning."""
    remaining = (search.data.labels == 1) & (model.decide(search.data.inputs) < given)
    preferred, other = data.classes_text(range(given)), data.classes_text([given])
    found = _conflicts(data, given), _outliers(search, remaining)
    return {obstacle: _text(obstacle, preferred, other) for obstacle in found if obstacle}


def _conflicts(data: TrainingSet, given: int) -> Obstacle | None:
    """Rows that are equal but for their label. No model separates those."""
    group, earlier, own = data.groups(by_label=False), data.labels < given, data.labels == given
    shared = np.isin(group, group[earlier]) & np.isin(group, group[own])
    rows, blocked = (tuple(data.numbers[shared & part].tolist()) for part in (earlier, own))
    return Obstacle(rows, blocked, ()) if rows else None


def _outliers(search: EnsembleSearch, remaining: np.ndarray) -> Obstacle | None:
    """A few preferred rows that lie deep among many undecided rows, as an SVM with equal costs sees it."""
    data, options = search.data, replace(search.options, C=None, preferred_cost=1.0)
    per_row = remaining.sum() / np.sum(data.labels == 0)
    least = max(FREED_SHARE * data.labels.sum(), FREED_ROWS, TIMES_USUAL * per_row)
    best, best_freed = None, least
    for projection in search.ranking.best(remaining)[:PROJECTIONS] if remaining.sum() >= least else ():
        if (found := separate(data, projection, remaining, search.gammas(projection)[0], options)) is None:
            continue
        order = np.argsort(-found.preferred_scores)[: MOST_OUTLIERS + 1]
        levels = np.maximum(found.preferred_scores[order], 0)
        for count in range(1, len(order)):
            blocked = found.others[(found.other_scores > levels[count]) & (found.other_scores <= levels[0])]
            if len(blocked) / count > best_freed:
                rows = np.sort(data.numbers[found.preferred[order[:count]]])
                names = tuple(dict.fromkeys(name for axis in projection for name in axis.beyond or [axis.name]))
                best = Obstacle(tuple(rows.tolist()), tuple(np.sort(data.numbers[blocked]).tolist()), names)
                best_freed = len(blocked) / count
    return best


def _text(obstacle: Obstacle, preferred: str, other: str) -> str:
    rows, blocked = _rows_text(obstacle.rows), counted(len(obstacle.blocked), "row")
    if obstacle.features:
        return (
            f"{blocked} of {other} cannot be separated, because of a preferred outlier among them in "
            f"{printable(', '.join(obstacle.features))}. Check the label and the values of {rows} ({preferred})."
        )
    return (
        f"{blocked} of {other} must get {preferred}, because preferred rows have the very same features: "
        f"{_rows_text(obstacle.blocked)} against {rows}."
    )


def _rows_text(numbers: tuple[int, ...]) -> str:
    return f"row{'s' * (len(numbers) > 1)} {listed(numbers, most=5)}"
