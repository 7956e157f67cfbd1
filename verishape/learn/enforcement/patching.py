"""Making any model meet class properties by adding their boxes to it, each with the least weight that suffices.

Nothing else in the model changes, so it decides as before outside those boxes. Each counterexample is moved to where
the model is most wrong, and the boxes around it are made just heavy enough to mend it there.
"""

import math
from collections.abc import Callable, Collection

import numpy as np
from msgspec.structs import replace

from verishape.learn.enforcement.cover import RequirementBox
from verishape.learn.enforcement.enforcer import Enforcer, Violation
from verishape.model import Box, Model
from verishape.spec import BoundSpec

MAX_MOVES = 20


class Patching:
    """Hand `retrain` to `Enforcer.run`. Weights are multiples of `step`."""

    def __init__(self, model: Model, enforcer: Enforcer, *, step: float = 0.25, most: int | None = None) -> None:
        self._plain = self._model = model
        self._enforcer, self._step = enforcer, step
        self._boxes = enforcer.boxes(most)
        self._weights = [0.0] * len(self._boxes)

    def retrain(self, violations: list[Violation]) -> Model:
        """Violations of monotone and invariant properties are left as they are."""
        for requirement, rows in violations:
            for index, box in enumerate(self._boxes):
                if requirement.claim.id in box.ids and self._enforcer.inside(box, rows).any():
                    start = rows[self._enforcer.inside(box, rows)][-1]
                    worst = worst_in_box(self._model, self._enforcer, box, start)
                    if (lacking := shortfalls(self._model, box.allowed, worst[None])[0]) >= 0:
                        self._weights[index] += self._step * (math.floor(lacking / self._step) + 1)
                        self._model = self._patched()
        return self._model

    def _patched(self) -> Model:
        model, used = self._plain, [entry for entry in zip(self._boxes, self._weights, strict=True) if entry[1]]
        experts = []
        for index, expert in enumerate(model.experts):
            signs = [box_sign(model, model.class_of_expert(index), box.allowed) for box, _ in used]
            added = [Box(sign * weight, box.where) for sign, (box, weight) in zip(signs, used, strict=True) if sign]
            experts.append(replace(expert, boxes=(*expert.boxes, *added)))
        named = {name for box, _ in used for name in box.where} - model.formulas.keys()
        formulas = [derived for derived in self._enforcer.bound.model.derived if derived.name in named]
        return replace(model, derived=(*model.derived, *formulas), experts=tuple(experts))


def box_sign(model: Model, scored: int, allowed: frozenset[int]) -> int:
    """A box lowers the classes that it rules out. Under the priority rule the first has no score, so others rise."""
    if scored not in allowed:
        return -1
    return int(model.rule.name == "priority" and 0 not in allowed)


def shortfalls(model: Model, allowed: Collection[int], rows: np.ndarray) -> np.ndarray:
    """For each row, how far the best of the allowed classes is from being given. It is below 0 where one is."""
    return -model.rule.margins(model.class_scores(rows))[:, list(allowed)].max(axis=1)


def worst_in_box(model: Model, enforcer: Enforcer, box: RequirementBox, row: np.ndarray) -> np.ndarray:
    """An input of the box, found from this one, at which the model is far from giving an allowed class."""

    def badness(cases: np.ndarray) -> np.ndarray:
        rows = cases[:, 0]
        counts = enforcer.inside(box, rows) & enforcer.admitted(rows)
        return np.where(counts, shortfalls(model, box.allowed, rows), -np.inf)

    return worsened(model, enforcer.bound, row[None], badness)[0]


def worsened(
    model: Model,
    bound: BoundSpec,
    case: np.ndarray,
    badness: Callable[[np.ndarray], np.ndarray],
    fixed: Collection[str] = (),
) -> np.ndarray:
    """A case of one or two inputs, made worse by setting one feature at a time in both. That saves most rounds."""
    columns, values = _moves(model, bound, model.used_features.difference(fixed))
    for _ in range(MAX_MOVES):
        options = np.tile(case, (len(columns) + 1, 1, 1))
        options[np.arange(1, len(options)), :, columns] = values[:, None]
        if not (worst := int(badness(options).argmax())):
            break
        case = options[worst]
    return case


def _moves(model: Model, bound: BoundSpec, names: Collection[str]) -> tuple[np.ndarray, np.ndarray]:
    """Columns, and values for them: missing, each category, the domain's ends, and both sides of each breakpoint."""
    moves = []
    for name in sorted(names, key=model.column):
        places = np.array(model.breakpoints(name))
        ends = [float(end) for _, end in bound.domain[name].bounds()]
        values = np.concatenate([places, np.nextafter(places, np.inf), np.nextafter(places, -np.inf), ends])
        if name in model.categories:
            values = np.arange(len(model.categories[name]))
        elif name in bound.integers:
            values = np.append(np.floor(values), np.ceil(values))
        moves += [(model.column(name), value) for value in [*np.unique(values), np.nan]]
    table = np.array(moves).reshape(-1, 2)
    return table[:, 0].astype(int), table[:, 1]
