"""A query asks for an input, or a pair of them. A claim is proved when no query for its violations has an answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from verishape.claims.goals import Goal
from verishape.claims.intervals import truth_over
from verishape.claims.space import Space
from verishape.expressions.predicates import (
    Holds,
    Predicate,
    all_of,
    conjuncts,
    holds,
    normal_form,
    renamed,
)
from verishape.geometry import Cell, Point, Where
from verishape.numeric.doubles import LARGEST


@dataclass(frozen=True, eq=False)
class Query:
    """Is there a point in `root` at which all `facts` hold and all `goals` are met?"""

    space: Space
    root: Cell
    facts: tuple[Predicate, ...]
    inputs: tuple[dict[str, str], ...]  # for each input, the variable that stands for each feature
    order: tuple[str, str] | None = None  # the first of these variables is below the second
    goals: tuple[Goal, ...] = ()
    assumed: frozenset[Predicate] = frozenset()  # the facts that come from `assume`, and so hold of every input

    @classmethod
    def of(cls, space: Space, assume: Predicate, region: Predicate, varied: tuple[str, ...] = ()) -> "Query":
        """For an input in the region or, given `varied`, for two that differ in nothing else."""
        first = {name: name for name in space.domain}
        inputs = (first, first | {name: space.twin(name) for name in varied}) if varied else (first,)
        root = {variable: space.domain[name] for names in inputs for name, variable in names.items()}
        known, asked = (
            all_of(normal_form(part, partial(renamed, rename=names.__getitem__)) for names in inputs)
            for part in (assume, region)
        )
        return cls(space, root, (), inputs, assumed=frozenset(conjuncts(known))).within(all_of([known, asked]))

    def within(self, formula: Predicate) -> "Query":
        root, facts = dict(self.root), list(self.facts)
        for part in dict.fromkeys(conjuncts(formula)):
            if isinstance(part, Holds):
                root[part.feature] = root[part.feature].meet(self.space.span(part.feature, part.condition))
            else:
                facts.append(part)
        return replace(self, root=root, facts=tuple(facts))

    def meeting(self, goals: list[Goal]) -> "Query":
        needed = (name for goal in goals if goal.plus and goal.plus.smooth for name in goal.plus.smooth.required)
        return replace(self, root=self.root | {name: self.root[name].present() for name in needed}, goals=tuple(goals))

    def narrowed(self, cell: Cell) -> Cell | None:
        """The cell less what the order rules out; None if nothing is left."""
        if self.order:
            smaller, larger = (cell[name] for name in self.order)
            cell = cell | {
                self.order[0]: smaller.clipped(-LARGEST, math.nextafter(larger.high, -math.inf), False),
                self.order[1]: larger.clipped(math.nextafter(smaller.low, math.inf), LARGEST, False),
            }
        return None if any(span.is_empty for span in cell.values()) else cell

    def answered_by(self, cell: Cell) -> bool:
        """Whether the one point in this cell is an answer, exactly."""
        if any(span.is_empty or span.meet(self.root[name]) != span for name, span in cell.items()):
            return False
        point = self.space.point_of(cell)
        in_region = self.narrowed(cell) is not None and all(holds(fact, point) for fact in self.facts)
        return in_region and all(goal.met_at(cell) for goal in self.goals)

    def answered_throughout(self, cell: Cell) -> bool:
        """Whether every input, or pair, in this cell is plainly an answer."""
        if any(span.is_empty or span.meet(self.root[name]) != span for name, span in cell.items()):
            return False
        if self.order and not cell[self.order[0]].high < cell[self.order[1]].low:
            return False
        in_region = all(truth_over(fact, self.space, cell) for fact in self.facts if fact not in self.assumed)
        return in_region and all(goal.met_by(goal.range(cell)[0]) for goal in self.goals)

    def answered_in(self, boxes: Sequence[Where]) -> bool:
        """`answered_throughout` a box for each input. They must agree on what the inputs share."""
        cell = self.cell_of(boxes)
        sides = [(names, self.space.box_of(box)) for names, box in zip(self.inputs, boxes, strict=True)]
        agree = all(cell[names[name]] == span for names, box in sides for name, span in box.items())
        return agree and self.answered_throughout(cell)

    def cell_of(self, boxes: Sequence[Where]) -> Cell:
        sides = zip(self.inputs, map(self.space.box_of, boxes), strict=True)
        return {names[name]: span for names, box in sides for name, span in box.items()}

    def points(self, cell: Cell) -> tuple[Point, ...]:
        point = self.space.point_of(cell)
        return tuple({name: point[variable] for name, variable in names.items()} for names in self.inputs)
