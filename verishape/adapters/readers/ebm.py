"""InterpretML's explainable boosting machines. Each term is a table of bins, and becomes one tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verishape.adapters.columns import Column
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, classes_of, not_its_score
from verishape.adapters.rounding import DOUBLE, sum_error
from verishape.adapters.steps import Lookup
from verishape.adapters.thresholds import up_to
from verishape.adapters.trees import Branch, Split, Tree, check_leaf_count
from verishape.geometry import ValueSet
from verishape.numeric.doubles import previous_double

Axis = tuple[int, Callable[[int], ValueSet]]  # a column, and the values that fall in the bins up to a given one
FLAG = {"0", "1"}


def read_ebm(ebm: Any, hints: Hints) -> Native:
    classes, header = classes_of(ebm), Header(len(ebm.feature_names_in_), ebm.feature_names_in_, "feature_{:04}")
    # It keeps no bins for a feature that is in no term. Unless that is numeric, nothing is known of its values.
    sources = [index for index, kind in enumerate(ebm.feature_types_in_) if ebm.bins_[index] or kind == "continuous"]
    columns = {source: _column(source, ebm.bins_[source]) for source in sources}
    if not classes and ebm.link_ != "identity":
        raise not_its_score(f"the link {ebm.link_!r}")
    intercepts = np.ravel(ebm.intercept_).tolist()
    trees: list[list[Tree]] = [[] for _ in intercepts]
    leaves = 0
    for features, table in zip(ebm.term_features_, ebm.term_scores_, strict=True):
        bins = [ebm.bins_[source][: len(features)][-1] for source in features]
        axes = [(sources.index(s), _bins_up_to(b, columns[s])) for s, b in zip(features, bins, strict=True)]
        # The last bin is for cells that are no number or no known category. Cuts leave no number for it.
        reached = table[tuple(slice(None if isinstance(each, dict) else -1) for each in bins)]
        for index, own in enumerate(trees):
            own.append(_tree(reached[..., index] if len(trees) > 1 else reached, axes))
            leaves += len(own[-1].leaf_weights)
            check_leaf_count(leaves, "Fit fewer interactions, or fewer bins.")
    scores = [Score(intercept, own) for intercept, own in zip(intercepts, trees, strict=True)]
    calibration = LOGISTIC if ebm.link_ in ("logit", "mlogit") else None
    return Native(
        header=header,
        columns=list(columns.values()),
        classes=classes,
        scores=scores,
        rounding=max(sum_error(score.intercept, score.trees, DOUBLE) for score in scores),
        calibration=calibration,
        score=ebm.decision_function if classes else ebm.predict,
        predict=ebm.predict,
        predict_proba=ebm.predict_proba if calibration else None,
    )


def _column(source: int, levels: list[Any]) -> Column:
    """An EBM may take a column of 0 and 1 for categories. Here it stays a number, as in other models."""
    if not levels or not isinstance(levels[0], dict) or set(levels[0]) <= FLAG:
        return Column(source)
    return Column(source, (Lookup.numbering(list(levels[0]), "object"),))


def _bins_up_to(bins: Any, column: Column) -> Callable[[int], ValueSet]:
    """Bin 0 holds the missing value. A value that equals a cut belongs to the bin above it."""
    if not isinstance(bins, dict):
        return lambda last: up_to(previous_double(float(bins[last - 1])), missing=True) if last else ValueSet((), True)
    numbers = column.apply(np.array(list(bins), object))
    places = np.array(list(bins.values()))
    return lambda last: ValueSet.of(((number, number) for number in numbers[places <= last].tolist()), missing=True)


def _tree(scores: np.ndarray, axes: list[Axis]) -> Tree:
    """Halve the table where its scores change until each part is constant, so that equal neighbours share a leaf."""
    nodes: list[Branch | float] = []
    parts = [(scores, (0,) * scores.ndim)]
    for part, corner in parts:  # grows as it is read: node k of the tree is part k
        if part.min() == part.max():
            nodes.append(float(part.flat[0]))
            continue
        axis = next(axis for axis in range(part.ndim) if len(_changes(part, axis)))
        changes, (column, bins_up_to) = _changes(part, axis), axes[axis]
        cut = int(changes[len(changes) // 2]) + 1
        nodes.append(Branch(Split(column, bins_up_to(corner[axis] + cut - 1)), len(parts), len(parts) + 1))
        low, high = np.split(part, [cut], axis)
        parts += [(low, corner), (high, (*corner[:axis], corner[axis] + cut, *corner[axis + 1 :]))]
    return Tree.of(nodes)


def _changes(part: np.ndarray, axis: int) -> np.ndarray:
    """The slices along an axis that differ from the next."""
    slices = np.moveaxis(part, axis, 0).reshape(part.shape[axis], -1)
    return np.flatnonzero((slices[1:] != slices[:-1]).any(axis=1))
