"""Where a kernel expert fires, as a few boxes read off a grid. It is for people to read, and proves nothing."""

import math
from typing import NamedTuple

import numpy as np

from verishape.geometry import Condition, ValueSet, Where
from verishape.model.model import Model
from verishape.model.parts import Expert, Feature, Kernels, Seen
from verishape.model.wording import without_off_switches
from verishape.numeric.short import places_for

MOST_BOXES, SEEDS = 4, 12
LEAST_SHARE = 0.04  # of the grid points at which the expert fires, for a further box
MOST_FEATURES, MOST_POINTS, MOST_STEPS, MOST_KERNELS = 4, 20_000, 60, 500
Choice = list[list[int]]  # for each feature, some of its grid's places


class Sketch(NamedTuple):
    boxes: list[Where]
    share: float  # of the grid points at which the expert fires, those in the boxes


def sketch(model: Model, expert: Expert) -> Sketch | None:
    """None for an expert with shapes of its own or too many features, or where the data's range is not known."""
    kernels, seen = expert.kernels, model.training.features if model.training else {}
    if (
        not kernels
        or len(kernels.weights) > MOST_KERNELS
        or without_off_switches(model, expert).boxes
        or expert.linear
        or expert.forest
    ):
        return None
    formulas = [name for name in kernels.inputs if name in model.formulas]
    plain = {source for name in kernels.inputs if name not in formulas for source in model.sources(name)}
    features = [*map(model.feature, sorted(plain, key=model.column)), *map(Feature, formulas)]
    for name in formulas:  # each is sketched as a feature of its own, as far as any term reaches along it
        seen = seen | {
            name: Seen(min(model.breakpoints(name), default=None), max(model.breakpoints(name), default=None))
        }
    if not 0 < len(features) <= MOST_FEATURES or not model.classes or model.rule.name != "priority":
        return None
    steps = min(MOST_STEPS, int(MOST_POINTS ** (1 / len(features)) / 2))
    grids = [_grid(feature, seen.get(feature.name, Seen()), steps, kernels) for feature in features]
    if not 0 < math.prod(map(len, grids)) <= 4 * MOST_POINTS:
        return None
    fires = _fires(model, expert, features, grids)
    if not fires.any():
        return None
    left, boxes = fires.copy(), list[Where]()
    while left.any() and len(boxes) < MOST_BOXES:
        places = np.argwhere(left)
        seeds = places[np.linspace(0, len(places) - 1, SEEDS).astype(int)].tolist()
        best = max((_grown(seed, fires, features) for seed in seeds), key=lambda c: left[np.ix_(*c)].sum())
        if boxes and left[np.ix_(*best)].sum() < LEAST_SHARE * fires.sum():
            break
        left[np.ix_(*best)] = False
        parts = zip(features, grids, best, strict=True)
        boxes.append({feature.name: _condition(feature, grid[sorted(chosen)]) for feature, grid, chosen in parts})
    return Sketch(boxes, float(1 - left.sum() / fires.sum()))


def _grid(feature: Feature, seen: Seen, steps: int, kernels: Kernels) -> np.ndarray:
    """Encoded values: each category, or round numbers across the training range, most of them near the centres."""
    if feature.categories is not None:
        return np.array([*range(len(feature.categories)), *([math.nan] if seen.missing else [])], float)
    if seen.min is None or seen.max is None or not 1e-100 < seen.max - seen.min < 1e100:
        return np.array([])
    marks = [seen.min, seen.max]
    if feature.name in kernels.inputs:
        marks += [centre[kernels.inputs.index(feature.name)] for centre in kernels.centers]
    # An even grid would step right over all that happens in a skewed feature, such as an amount of money.
    rough = np.unique(np.quantile(np.unique(np.clip(marks, seen.min, seen.max)), np.linspace(0, 1, steps + 1)))
    places = [min(places_for(room), 0) if seen.integer else places_for(room) for room in np.gradient(rough)]
    return np.unique(np.clip([seen.min, *map(round, rough.tolist(), places), seen.max], seen.min, seen.max))


def _fires(model: Model, expert: Expert, features: list[Feature], grids: list[np.ndarray]) -> np.ndarray:
    """Whether the expert fires at each point of the grid, leaving out the off switches on other features."""
    names = {feature.name for feature in features}
    boxes = tuple(box for box in expert.boxes if names.issuperset(box.where))
    alone = Model(
        features=tuple(features),
        classes=(0, 1),
        derived=tuple(each for each in model.derived if not each.formula and names >= model.sources(each.name)),
        experts=(Expert(expert.intercept, boxes, expert.kernels),),
    )
    rows = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1)
    return model.rule.fires(alone.expert_scores(rows.reshape(-1, len(grids))).values.reshape(rows.shape[:-1]))


def _grown(seed: list[int], fires: np.ndarray, features: list[Feature]) -> Choice:
    """From one point, add a slice along each feature in turn, for as long as the expert fires throughout."""
    choice, grew = [[place] for place in seed], True
    while grew:
        grew = False
        for axis, (feature, chosen) in enumerate(zip(features, choice, strict=True)):
            count = fires.shape[axis]
            for place in range(count) if feature.categories else (min(chosen) - 1, max(chosen) + 1):
                added = np.ix_(*choice[:axis], [place], *choice[axis + 1 :])
                if 0 <= place < count and place not in chosen and fires[added].all():
                    chosen.append(place)
                    grew = True
    return choice


def _condition(feature: Feature, values: np.ndarray) -> Condition:
    if feature.categories is None:
        return Condition(ge=float(values[0]), le=float(values[-1]))
    missing = np.isnan(values)
    return ValueSet.of_codes(values[~missing].tolist(), missing=bool(missing.any())).conditions(feature.categories)[0]
