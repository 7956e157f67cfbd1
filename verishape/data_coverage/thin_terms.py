"""How many rows each shape and local model rests on."""

from collections.abc import Iterator

import numpy as np

from verishape.data_coverage.probes import class_counts
from verishape.model import Model, Rows
from verishape.model.listing import listed_shapes
from verishape.model.wording import expert_name, own_features, printable, rule_text
from verishape.result.coverage import ThinTerm

CHUNK_CELLS = 2**24


def thin_limit(rows: int) -> int:
    return min(30, max(5, round(0.02 * rows)))


def thin_terms(model: Model, data: Rows) -> tuple[int, list[ThinTerm]]:
    """The number of shapes and local models, and the thin ones: first those with most weight on each row."""
    limit, shapes = thin_limit(len(data)), listed_shapes(model)
    counts = {expert: _box_counts(model, expert, data) for expert in {shape.expert for shape in shapes}}
    thin = [
        ThinTerm(
            name=shape.name,
            text=rule_text(model, shape.where),
            weight=shape.weight,
            rows=rows,
            labels=None if data.labels is None else (first, second),
        )
        for shape in shapes
        for rows, first, second in [counts[shape.expert][shape.index].tolist()]
        if rows < limit
    ]
    thin.sort(key=lambda term: -abs(term.weight or 0) / (1 + term.rows))
    local = sorted(_local_models(model, data), key=lambda term: term.rows)
    return len(shapes) + len(local), [term for term in local if term.rows < limit] + thin


def _box_counts(model: Model, expert: int, data: Rows) -> np.ndarray:
    """For each box, its rows and those of them that are labelled with each class."""
    counts = np.zeros((len(model.experts[expert].boxes), 3), int)
    step = max(1, CHUNK_CELLS // len(counts))
    for start in range(0, len(data), step):
        inside = model.memberships(data.values[start : start + step], expert)
        counts[:, 0] += np.count_nonzero(inside, axis=0)
        if data.labels is not None:
            for index in (0, 1):
                counts[:, 1 + index] += np.count_nonzero(inside[data.labels[start : start + step] == index], axis=0)
    return counts


def _local_models(model: Model, data: Rows) -> Iterator[ThinTerm]:
    if len(model.experts) == 1 and not model.experts[0].kernels:
        return
    scores = model.expert_scores(data.values)[0]
    firing = model.rule.fires(scores)
    lone = firing.sum(axis=1) == 1
    for number, (expert, rows) in enumerate(zip(model.experts, firing.T, strict=True)):
        yield ThinTerm(
            name=expert_name(model, number),
            text=printable("on " + (", ".join(sorted(own_features(model, expert), key=model.column)) or "no feature")),
            rows=int(rows.sum()),
            labels=None if data.labels is None else class_counts(data.labels[rows]),
            alone=int((rows & lone).sum()),
        )
