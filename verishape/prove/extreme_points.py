"""Points worth trying that the centres of ever smaller cells would take long to reach."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from verishape.claims.queries import Query
from verishape.geometry import Cell
from verishape.numeric.doubles import LARGEST
from verishape.prove.windows import Windows

TRIES = 16


def extreme_points(query: Query, windows: Windows, open_cells: list[Cell], *, first: bool) -> Iterator[Cell]:
    """The kernels' centres do not depend on what is open, so they are tried only the `first` time."""
    for cell in chain(_kernel_centres(query) if first else (), _faces(query, open_cells)):
        if narrowed := query.narrowed(cell):
            yield windows.centre(query, narrowed)


def _kernel_centres(query: Query) -> Iterator[Cell]:
    """A score peaks near the centre of a heavy kernel, sometimes at that one point."""
    signed = (pair for goal in query.sums for pair in zip(goal.smooth, (1, -1), strict=True))
    for smooth, sign in ((smooth, sign) for smooth, sign in signed if smooth):
        total = smooth.total
        axes = [
            (smooth.variable(a), row)
            for a, row in zip(total.axes, total.centers, strict=True)
            if a in smooth.space.domain
        ]
        for kernel in np.argsort(-sign * total.weights)[:TRIES]:
            yield query.root | {name: query.root[name].only(float(centers[kernel])) for name, centers in axes}


def _faces(query: Query, cells: list[Cell]) -> Iterator[Cell]:
    """A score that still rises at the edge of the region is highest on that edge."""
    faces = []
    for cell in cells:
        face = {}
        for name, span in ((name, cell[name]) for name in query.free):
            ends = {span.low, span.high} & {query.root[name].low, query.root[name].high}
            if len(ends) == 1 and abs(end := ends.pop()) < LARGEST:
                face[name] = span.only(end)
        faces += [cell | face] if face else []
    yield from faces[:: 1 + len(faces) // TRIES]
