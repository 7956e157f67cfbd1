"""What a spec's claims require of a model's scores. No other file of the repair asks for a claim's kind."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import assert_never

import numpy as np
from msgspec.structs import replace

from verishape.errors import InputError
from verishape.expressions.predicates import TRUE
from verishape.geometry import Where
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.learn.enforcement.cover import Cover, RequirementBox
from verishape.learn.enforcement.requirements import ClassRequirement, PairRequirement, has_leeway, requirement_of
from verishape.learn.formulas import with_spec_formulas
from verishape.learn.training_set import TrainingSet
from verishape.model import Derived, Model
from verishape.model.decision import DecisionRule
from verishape.spec import BoundSpec, bind
from verishape.spec.demands import Band, Change, Classes, Transitions
from verishape.spec.kinds import ClassClaim, InvariantClaim, MonotoneClaim, ScoreClaim, UniversalClaim

MOST_BOXES = 4  # around a region by which trees are cut
NEVER_FALLS, NEVER_RISES = 1, -1


@dataclass(frozen=True, eq=False)
class Ordering:
    """From one input of the regions to a second that differs in `claim.varied`, some scores move one way at most."""

    claim: MonotoneClaim | InvariantClaim
    regions: list[Where]
    directions: dict[int, set[int]]  # by the column of a class's score
    leeway: float  # by how much they may move the other way
    feature: str | None = None  # the one that is larger at the second input; None if the two come in either order
    ranks: tuple[str, ...] | None = None  # its categories in order


@dataclass(frozen=True, eq=False)
class Limits:
    """In the regions, one class's score is from `low` to `high`."""

    claim: ScoreClaim | ClassClaim
    regions: list[Where]
    column: int
    low: float
    high: float


Requirement = Ordering | Limits


class Requirements:
    """The claims to be met, read against the model and the user's rows.

    `writable` grows a box into one that a native file can hold. Without it, boxes may bound the spec's formulas.
    """

    def __init__(
        self,
        bound: BoundSpec,
        claims: list[UniversalClaim],
        rows: np.ndarray,
        writable: Callable[[Where], Where] | None = None,
    ) -> None:
        model, self.rows, self._writable = bound.given_model, rows, writable or (lambda where: where)
        data = _training_set(model, rows)
        self._data = data if writable else with_spec_formulas(data, bound, claims)
        added = [Derived(name, formula=text) for name, text in self._data.formulas.items() if name not in data.formulas]
        # The model with the formulas that its new boxes may need, and with exact sums.
        self.model = replace(model, derived=(*model.derived, *added), rounding=0.0, relative_rounding=0.0)
        self.bound = bind(bound.spec, self.model)
        self.claims = {claim.id: claim for claim in claims}
        self.class_ids = [claim.id for claim in claims if isinstance(claim, ClassClaim)]
        self.boxes = BoxSpace(self.bound)
        self._class_boxes: dict[str, list[RequirementBox]] = {}

    def on_scores(self, id: str) -> list[Requirement]:
        """What suffices for a claim."""
        match claim := self.claims[id]:
            case MonotoneClaim(feature=feature, ranks=ranks):
                return [Ordering(claim, self._regions(claim), _directions(claim), _leeway(claim), feature, ranks)]
            case InvariantClaim():
                return [Ordering(claim, self._regions(claim), _directions(claim), _leeway(claim))]
            case ScoreClaim():
                return [Limits(claim, self._regions(claim), *_score_range(claim))]
            case ClassClaim():
                return list(self._class_limits(claim))
            case _:
                assert_never(claim)

    def exclude_each_other(self, *ids: str) -> bool:
        """Whether no answer at one input could meet both of two claims."""
        claims = [claim for claim in map(self.claims.get, ids) if isinstance(claim, ClassClaim | ScoreClaim)]
        allowed = [claim.demand.allowed for claim in claims if isinstance(claim, ClassClaim)]
        if len(allowed) == 2:
            return allowed[0].isdisjoint(allowed[1])
        if len(claims) < 2 or (allowed and len(self.model.classes) > 2):
            return False
        columns, lows, highs = zip(*map(_score_range, claims), strict=True)
        return columns[0] == columns[1] and max(lows) > min(highs)

    def error(self, id: str, message: str) -> InputError:
        """An error that points to a property's line."""
        return self.bound.spec.error(("property", self.bound.select([id])[0].index), message)

    def class_boxes(self, id: str) -> list[RequirementBox]:
        """Around the region of a class property, and all that the monotone and invariant ones make follow from it.

        It raises an error that names the properties if they leave some input no class.
        """
        if id not in self._class_boxes:
            boxes = self._cover.boxes(only=[id])
            self._class_boxes[id] = [box._replace(where=self._writable(box.where)) for box in boxes]
        return self._class_boxes[id]

    def _class_limits(self, claim: ClassClaim) -> Iterator[Limits]:
        """The allowed class that is nearest to winning stays above some level, and its rivals stay below it."""
        model, allowed = self.model, claim.demand.allowed
        regions = [box.where for box in self.class_boxes(claim.id) if box.allowed <= allowed]
        scores = model.class_scores(rows_in(model, regions, self.rows)).clip(-1e100, 1e100)
        candidates = [given for given in sorted(allowed) if model.experts_by_class[given] or not given]
        winner = max(candidates or allowed, key=lambda given: model.rule.margins(scores)[:, given].mean())
        rivals = [given for given in claim.demand.forbidden if model.rule.name == "highest" or given > winner]
        level = model.cutoff
        if model.rule.name == "highest":
            level = float(np.median(scores[:, winner] + scores[:, rivals].max(axis=1))) / 2
        yield Limits(claim, regions, winner, level, math.inf)
        yield from (Limits(claim, regions, rival, -math.inf, level) for rival in rivals)

    def _regions(self, claim: UniversalClaim) -> list[Where]:
        """A few boxes that hold the claim's region, and as few other rows as they can."""
        if claim.region == TRUE:
            return [{}]
        no_rows_class = frozenset([-1])  # so that every row beyond the region costs the same
        demand = Classes(DecisionRule("priority", 2, False), no_rows_class)
        stand_in = ClassClaim(claim.prop, claim.index, claim.where, claim.region, (), demand, {}, ())
        boxes = Cover(self.bound, [ClassRequirement(stand_in, no_rows_class)], self._data).boxes(MOST_BOXES)
        regions = [self._writable(box.where) for box in boxes]
        return regions if all(regions) else [{}]

    @cached_property
    def _cover(self) -> Cover:
        found = (requirement_of(claim, len(self.model.classes), use_leeway=True) for claim in self.claims.values())
        return Cover(self.bound, [each for each in found if each], self._data)


def rows_in(model: Model, regions: list[Where], rows: np.ndarray) -> np.ndarray:
    """The rows in any of some boxes or, if those hold none, all."""
    inside = np.any([np.zeros(len(rows), bool), *(model.inside(region, rows) for region in regions)], axis=0)
    return rows[inside] if inside.any() else rows


def _training_set(model: Model, rows: np.ndarray) -> TrainingSet:
    """The rows labelled with the model's own decisions, so that a box costs the decisions that it changes."""
    labels = model.decide(rows) if model.classes else np.zeros(len(rows), int)
    data = TrainingSet(model.features, rows, labels, np.ones(len(rows)), np.arange(len(rows)), model.classes or (0, 1))
    return data.with_formulas({derived.name: derived.formula for derived in model.derived if derived.formula})


def _score_range(claim: ScoreClaim | ClassClaim) -> tuple[int, float, float]:
    """The column of a score, and the least and the most that it may be. A class property is one of two classes."""
    if isinstance(claim, ClassClaim):
        cutoff, allowed = claim.demand.rule.cutoff, claim.demand.allowed
        return 1, -math.inf if 0 in allowed else cutoff, math.inf if 1 in allowed else cutoff
    output, ends = claim.demand.output, [-math.inf, math.inf]
    for limit, above in claim.demand.limits:
        ends[above] = float(output.score_limit(limit, above=above, strict=True, certain=False))
    return output.column, ends[0], ends[1]


def _directions(claim: MonotoneClaim | InvariantClaim) -> dict[int, set[int]]:
    directions: dict[int, set[int]] = {}
    match demand := claim.demand:
        case Transitions(rule=rule):
            for before, after in demand.forbidden:
                # Under the priority rule, the later of the two classes decides alone.
                if rule.name == "highest" or before > after:
                    directions.setdefault(before, set()).add(NEVER_FALLS)
                if rule.name == "highest" or after > before:
                    directions.setdefault(after, set()).add(NEVER_RISES)
        case Change():
            directions[demand.output.column] = {-way for way in demand.directions}
        case Band():
            directions[demand.output.column] = {NEVER_FALLS, NEVER_RISES}
        case _:
            assert_never(demand)
    return directions


def _leeway(claim: MonotoneClaim | InvariantClaim) -> float:
    if isinstance(claim.demand, Transitions) or not has_leeway(claim):
        return 0.0
    return PairRequirement(claim, None, 2, keeps_leeway=True).leeway(claim.demand.output.calibration)
