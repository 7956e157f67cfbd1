"""A query asks for an input, or a pair of them. A claim is proved when no query for its violations has an answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

from verishape.claims.goals import Goal, SumGoal
from verishape.claims.intervals import truth_over
from verishape.claims.smooth import Smooth
from verishape.claims.space import Names, Space
from verishape.expressions.formulas import Operation
from verishape.expressions.predicates import (
    Atom,
    Holds,
    Predicate,
    any_of,
    conjuncts,
    features_in,
    normal_form,
    renamed,
)
from verishape.geometry import Cell, Condition, Point, Where
from verishape.numeric.doubles import LARGEST, next_double, previous_double

_SIGNS = {
    "<": [Condition(lt=0.0)],
    "<=": [Condition(le=0.0)],
    ">": [Condition(gt=0.0)],
    ">=": [Condition(ge=0.0)],
    "==": [Condition(ge=0.0, le=0.0)],
    "!=": [Condition(lt=0.0), Condition(gt=0.0)],
}


@dataclass(frozen=True)
class Fact:
    written: Predicate  # on the features' variables
    predicate: Predicate  # the same, with each comparison as a condition on a quantity
    assumed: bool  # whether it goes without saying of a failing region, as `assume` does


@dataclass(frozen=True, eq=False)
class Query:
    """Is there a point in `root` at which all `facts` hold and all `goals` are met?"""

    space: Space
    root: Cell  # the features' variables, then the quantities, each after its operands
    inputs: tuple[Names, ...]
    facts: tuple[Fact, ...] = ()
    order: tuple[str, str] | None = None  # the first of these variables is below the second
    goals: tuple[Goal, ...] = ()

    @classmethod
    def of(cls, space: Space, varied: tuple[str, ...] = ()) -> "Query":
        """For any input of the domain or, given `varied`, for two that differ in nothing else."""
        first = {name: name for name in space.domain}
        inputs = (first, first | {name: space.twin(name) for name in varied}) if varied else (first,)
        return cls(
            space, {variable: space.domain[name] for names in inputs for name, variable in names.items()}, inputs
        )

    def within(self, predicate: Predicate, *, assumed: bool = False) -> "Query":
        """With a predicate on its variables added: to the root where it is a condition on one, and else as facts."""
        root, facts = dict(self.root), {fact.written: fact for fact in self.facts}
        for written in conjuncts(predicate):
            if written in facts:
                continue
            part = normal_form(written, self._on_one_variable)
            root |= self._new_quantities(features_in(part), root)
            if not isinstance(written, Holds):
                facts[written] = Fact(written, part, assumed)
            if isinstance(part, Holds) and (isinstance(written, Holds) or not assumed):
                root[part.feature] = root[part.feature].meet(self.space.span(part.feature, part.condition))
        return replace(self, root=root, facts=tuple(facts.values()))

    def at_input(self, index: int, predicate: Predicate) -> Predicate:
        """A predicate on the features, said of one of the inputs."""
        return normal_form(predicate, lambda atom: renamed(atom, self.inputs[index].__getitem__))

    def inside(self, cell: Cell) -> "Query":
        return replace(
            self, root=self.root | {name: self.root[name].meet(cell[name]) for name in cell.keys() & self.root.keys()}
        )

    def meeting(self, goals: Sequence[Goal]) -> "Query":
        sums = [part for goal in goals for part in goal.sums]
        scores = [score for part in sums for score in part.plus + part.minus]
        smooths = [score.smooth for score in scores if score.smooth]
        needed = [name for score in scores for name in (*score.renaming.values(), *score.sizes)]
        root = self.root | self._new_quantities(
            [*needed, *(name for each in smooths for name in each.variables)], self.root
        )
        for smooth in (part.plus[0].smooth for part in sums if part.plus):
            root |= {name: root[name].present() for name in smooth.required} if smooth else {}
        return replace(self, root=root, goals=tuple(goals))

    @cached_property
    def quantities(self) -> list[str]:
        return [name for name in self.root if name in self.space.quantities.by_name]

    @cached_property
    def free(self) -> list[str]:
        """The variables that stand for features. They fix all others."""
        return [name for name in self.root if name not in self.space.quantities.by_name]

    @cached_property
    def varied(self) -> tuple[str, ...]:
        """The features in which its two inputs may differ."""
        return tuple(name for name, variable in self.inputs[-1].items() if name != variable)

    @cached_property
    def sums(self) -> list[SumGoal]:
        return [part for goal in self.goals for part in goal.sums]

    @cached_property
    def smooths(self) -> list[Smooth]:
        return [smooth for goal in self.sums for smooth in goal.smooth if smooth]

    def narrowed(self, cell: Cell) -> Cell | None:
        """The cell less what the order rules out, and what quantities cannot reach; None if nothing is left."""
        if self.order:
            smaller, larger = (cell[name] for name in self.order)
            cell = cell | {
                self.order[0]: smaller.clipped(-LARGEST, previous_double(larger.high), False),
                self.order[1]: larger.clipped(next_double(smaller.low), LARGEST, False),
            }
        if any(span.is_empty for span in cell.values()):
            return None
        cell = dict(cell) if self.quantities else cell
        for name in self.quantities:
            cell[name] = self.space.quantities.narrowed(name, cell)
            if cell[name].is_empty:
                return None
        return cell

    def completed(self, cell: Cell) -> Cell | None:
        """The cell's features, with all that the quantities can be there. None unless it lies within the root."""
        whole = self.narrowed({name: cell[name] for name in self.free} | self._unlimited)
        return whole if whole and all(span.meet(self.root[name]) == span for name, span in whole.items()) else None

    def answered_by(self, cell: Cell) -> bool:
        """Whether the one point that this cell gives to the features is an answer, exactly."""
        if (point := self.completed(cell)) is None:
            return False
        in_region = all(truth_over(fact.predicate, self.space, point) for fact in self.facts)
        return in_region and all(goal.met_at(point) for goal in self.goals)

    def answered_throughout(self, cell: Cell) -> bool:
        """Whether every input, or pair, in this cell of the features is plainly an answer."""
        if self.order and not (cell[self.order[0]].high < cell[self.order[1]].low and self._both_present(cell)):
            return False
        if (whole := self.completed(cell)) is None:
            return False
        in_region = all(truth_over(fact.predicate, self.space, whole) for fact in self.facts if not fact.assumed)
        return in_region and all(goal.met_throughout(whole) for goal in self.goals)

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
        value = self.space.value
        return tuple({name: value(own, cell[own]) for name, own in names.items()} for names in self.inputs)

    def _both_present(self, cell: Cell) -> bool:
        return not any(cell[name].missing for name in self.order or ())

    @cached_property
    def _unlimited(self) -> Cell:
        return {name: self.space.whole(name) for name in self.quantities}

    def _new_quantities(self, names: Iterable[str], root: Cell) -> Cell:
        return {name: self.space.whole(name) for name in self.space.quantities.closure(names) if name not in root}

    def _on_one_variable(self, atom: Atom) -> Predicate:
        if isinstance(atom, Holds):
            return atom
        difference = atom.left if atom.right == Fraction(0) else Operation("-", atom.left, atom.right)
        quantity = self.space.quantities.of_formula(difference)
        return any_of(Holds(quantity, sign) for sign in _SIGNS[atom.op])
