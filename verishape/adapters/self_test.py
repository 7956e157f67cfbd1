"""Each import is tried against the native model, so that a library's changed behaviour cannot go unnoticed."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from verishape.adapters.native import Native
from verishape.adapters.thresholds import FLOAT32_MAX
from verishape.adapters.trees import Region, Split, Tree, walk, weights_reached, whole_range
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.model import Feature, Kernels, Model, decode_point

MIXED_ROWS = 2_000
CHUNK_CELLS = 2**22
BOX_TESTS = 30_000_000  # rows times boxes


def takes_missing(native: Native) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            native.run(np.full((1, len(native.names)), np.nan))
        except ValueError:
            return False
    return True


def self_test(model: Model, native: Native) -> int:
    """Raise unless the model matches the native one on every probe. Returns how many there were."""
    random, count = np.random.default_rng(0), 0
    boxes = len(model.experts[0].boxes)
    for rows in _kernel_probes(native.kernels, random) if native.kernels else _tree_probes(model, native, random):
        with warnings.catch_warnings(action="ignore"):
            theirs, fires = native.run(rows)
        # Box by box, a large model is too slow for all probes: they go down its trees, and a sample through its boxes.
        sample = random.permutation(len(rows))[: max(16, BOX_TESTS // (boxes + 1))]
        scores, errors = model.scorer.expert_scores(rows[sample])
        _compare(model, rows[sample], scores[:, 0], errors[:, 0], theirs[sample], fires[sample])
        if len(sample) < len(rows):
            scores = sum((weights_reached(tree, rows) for tree in native.trees), np.full(len(rows), native.intercept))
            _compare(model, rows, scores, errors[0, 0], theirs, fires)
        count += len(rows)
    return count


def _compare(
    model: Model, rows: np.ndarray, ours: np.ndarray, error: np.ndarray, theirs: np.ndarray, fires: np.ndarray
) -> None:
    margin = model.rounding + error
    settled = (np.abs(ours) > margin) | (margin == 0)
    wrong = ~(np.abs(ours - theirs) <= margin) | (settled & (fires != (ours > 0 if model.strict else ours >= 0)))
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"the import failed its test against the native model, so it is refused. At "
            f"{decode_point(model.features, rows[row])} the native score is {float(theirs[row])!r}, with class "
            f"{model.classes[int(fires[row])]!r}, and the imported score is {float(ours[row])!r}."
        )


def _kernel_probes(kernels: Kernels, random: np.random.Generator) -> Iterator[np.ndarray]:
    centers = np.array(kernels.centers)[random.integers(len(kernels.centers), size=MIXED_ROWS)]
    reach = random.choice([0, 0.3, 1, 3, 30], (MIXED_ROWS, 1)) / np.sqrt(np.maximum(kernels.gamma, 1e-100))
    yield centers + reach * random.standard_normal(centers.shape)


def _tree_probes(model: Model, native: Native, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Rows that mix thresholds, zeros and gaps; then rows that reach each distinct split and stand beside it."""
    features = model.features
    targets = list(_beside_splits(native.trees, features))
    pools: list[set[float]] = [{0.0} if f.categories is None else set(range(len(f.categories))) for f in features]
    for column, value, _ in targets:
        if not math.isnan(value):
            pools[column].add(value)
    choices = [np.array(sorted(pool), float) for pool in pools]

    def mixed(count: int) -> np.ndarray:
        rows = np.array([random.choice(pool, count) for pool in choices]).T
        luck = random.random(rows.shape)
        rows[luck < 0.05] = 0.0
        rows[(luck > 0.9) & [not feature.required for feature in features]] = np.nan
        return rows

    step = max(1, CHUNK_CELLS // len(features))
    yield mixed(min(step, MIXED_ROWS))
    for start in range(0, len(targets), step):
        rows = mixed(len(chunk := targets[start : start + step]))
        for row, (column, value, region) in zip(rows, chunk, strict=True):
            for other, values in region.items():
                row[other] = next(_ends(values, features[other]), row[other])
            row[column] = value
        yield rows


def _beside_splits(trees: Sequence[Tree], features: Sequence[Feature]) -> Iterator[tuple[int, float, Region]]:
    ranges = [whole_range(feature) for feature in features]
    seen: set[tuple[int, ValueSet]] = set()
    for tree in trees:
        for node, region in walk(tree, ranges):
            if isinstance(node, Split) and (node.column, node.goes_left) not in seen:
                whole, here = ranges[node.column], region.get(node.column, ranges[node.column])
                sides = (node.goes_left, ~node.goes_left)
                if all((here & side).ranges or not (whole & side).ranges for side in sides):
                    seen.add((node.column, node.goes_left))
                for side in sides:
                    for value in _ends(whole & side, features[node.column]):
                        yield node.column, value, region


def _ends(values: ValueSet, feature: Feature) -> Iterator[float]:
    """The first and last double of each span, and the missing value, as far as the native model takes them."""
    for low, high in values.ranges:
        yield from (end for end in {low, high} if abs(end) <= FLOAT32_MAX)
    if values.missing and not feature.required:
        yield math.nan
