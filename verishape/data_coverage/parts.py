"""How many rows each shape and local model rests on."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from verishape.data_coverage.moving import class_counts
from verishape.model import Box, Model, Rows
from verishape.model.wording import expert_name, off_switches, own_features, printable, rule_text
from verishape.result.coverage import Part

CHUNK_CELLS = 2**24


@dataclass(frozen=True)
class Shape:
    name: str  # as `show` prints it
    expert: int
    index: int
    box: Box


def shapes_of(model: Model) -> list[Shape]:
    """The boxes of every expert, less those that only keep a local model within its data."""
    shapes = []
    for number, expert in enumerate(model.experts):
        off, owner = off_switches(model, expert), f" of {expert_name(model, number)}" if len(model.experts) > 1 else ""
        shapes += [Shape(f"S{i + 1}{owner}", number, i, box) for i, box in enumerate(expert.boxes) if i not in off]
    return shapes


def thin_limit(rows: int) -> int:
    return min(30, max(5, round(0.02 * rows)))


def thin_parts(model: Model, data: Rows) -> tuple[int, list[Part]]:
    """The number of parts, and the thin ones: first those with most weight on each row."""
    limit, shapes = thin_limit(len(data)), shapes_of(model)
    counts = {expert: _box_counts(model, expert, data) for expert in {shape.expert for shape in shapes}}
    thin = [
        Part(
            name=shape.name,
            text=rule_text(model, shape.box.where),
            weight=shape.box.weight,
            rows=rows,
            labels=None if data.labels is None else (first, second),
        )
        for shape in shapes
        for rows, first, second in [counts[shape.expert][shape.index].tolist()]
        if rows < limit
    ]
    thin.sort(key=lambda part: -abs(part.weight or 0) / (1 + part.rows))
    local = sorted(_local_models(model, data), key=lambda part: part.rows)
    return len(shapes) + len(local), [part for part in local if part.rows < limit] + thin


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


def _local_models(model: Model, data: Rows) -> Iterator[Part]:
    if len(model.experts) == 1 and not model.experts[0].kernels:
        return
    scores = model.expert_scores(data.values)[0]
    firing = scores > 0 if model.strict else scores >= 0
    lone = firing.sum(axis=1) == 1
    for number, (expert, rows) in enumerate(zip(model.experts, firing.T, strict=True)):
        yield Part(
            name=expert_name(model, number),
            text=printable("on " + (", ".join(sorted(own_features(model, expert), key=model.column)) or "no feature")),
            rows=int(rows.sum()),
            labels=None if data.labels is None else class_counts(data.labels[rows]),
            alone=int((rows & lone).sum()),
        )
