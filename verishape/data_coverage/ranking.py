"""Which empty regions matter most."""

import math
from collections.abc import Sequence

import numpy as np

from verishape.geometry import Where
from verishape.model import Model
from verishape.result.coverage import SHOWN, Gap, Probe

ALIKE = 0.5  # two conditions whose rows correlate more than this say the same thing


def is_risky(model: Model, where: Where, decisions: Sequence[object], decided: bool, probe: Probe | None) -> bool:
    """Whether the decision may change in a box on features that the model reads, or is not that of the rows nearby."""
    if not where.keys() & model.used_features:
        return False
    if len(decisions) != 1 or not decided:
        return True
    given = model.class_index(decisions[0])
    return probe is not None and any(
        2 * counts[given] < sum(counts) for counts in (probe.before, probe.labels) if counts
    )


def importance(expected_rows: float, probe: Probe | None) -> float:
    """Size alone would put a harmless correlation above a hole that the decision boundary runs through."""
    return math.sqrt(expected_rows) * (0.05 + math.sqrt(probe.changed_share if probe else 0.0))


def ranked(model: Model, gaps: Sequence[Gap], rows: np.ndarray) -> tuple[Gap, ...]:
    """Open risks, then other surprising gaps, then accepted ones. Those that chance explains follow as they came,
    but for those on features that the model never reads.
    """
    tiers: dict[tuple[bool, ...], list[Gap]] = {}
    for gap in (gap for gap in gaps if gap.surprising):
        tiers.setdefault((gap.accepted is not None, not gap.risky), []).append(gap)
    first = [gap for tier in sorted(tiers) for gap in _varied(model, tiers[tier], rows)]
    by_chance = (gap for gap in gaps if not gap.surprising)
    return (*first, *sorted(by_chance, key=lambda gap: not gap.where.keys() <= model.used_features))


def _varied(model: Model, gaps: list[Gap], rows: np.ndarray) -> list[Gap]:
    """By importance, where each of the first gaps holds back those that tell the same story."""
    owners = np.array([index for index, gap in enumerate(gaps) for _ in gap.where])
    names = np.array([model.column(name) for gap in gaps for name in gap.where])
    masks = np.array(
        [model.inside({name: condition}, rows) for gap in gaps for name, condition in gap.where.items()], np.float32
    )
    masks -= masks.sum(axis=1, keepdims=True) / max(1, len(rows))
    masks /= np.maximum(np.linalg.norm(masks, axis=1, keepdims=True), 1e-9)
    values, sizes = np.array([importance(gap.expected_rows, gap.trial) for gap in gaps]), np.bincount(owners)
    order = []
    for _ in range(min(2 * SHOWN, len(gaps))):
        order.append(best := int(values.argmax()))
        own = owners == best
        alike = np.isin(names, names[own]) | ((masks @ masks[own].T).max(axis=1) > ALIKE)
        shared = np.bincount(owners, alike)
        values *= np.where(shared >= np.minimum(2, np.maximum(sizes, sizes[best])), 0.4, np.where(shared, 0.8, 1))
        values[best] = -np.inf
    order += np.argsort(-values, kind="stable")[: len(gaps) - len(order)].tolist()
    return [gaps[index] for index in order]
