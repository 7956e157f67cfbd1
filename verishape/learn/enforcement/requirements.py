"""What a spec's claims require of a learner. No other file in `learn` asks for a claim's kind."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import assert_never

import numpy as np

from verishape.model import Calibration
from verishape.spec.demands import Band, Change, Transitions
from verishape.spec.kinds import (
    Claim,
    ClassClaim,
    CoveredClaim,
    InvariantClaim,
    MonotoneClaim,
    RateClaim,
    RobustClaim,
    ScoreClaim,
)


@dataclass(frozen=True, eq=False)
class ClassRequirement:
    """Throughout the claim's region, only the `allowed` classes may be given."""

    claim: ClassClaim
    allowed: frozenset[int]


@dataclass(frozen=True, eq=False)
class PairRequirement:
    """From one input of the claim's region to a second, some differences between the classes' scores may not fall."""

    claim: MonotoneClaim | InvariantClaim
    feature: str | None  # the one that is larger at the second input; None if the two may come in either order
    class_count: int
    keeps_leeway: bool  # whether the learner makes use of a `tolerance` or a `band`, rather than allow no change at all

    @property
    def is_stricter(self) -> bool:
        """Whether it asks for more than its claim does."""
        return not self.keeps_leeway and (bool(self.claim.prop.within) or has_leeway(self.claim))

    def leeway(self, calibration: Calibration | None) -> float:
        """By how much each difference may fall. For a claim on a probability, that depends on the calibration."""
        demand = self.claim.demand
        if not self.keeps_leeway or isinstance(demand, Transitions):
            return 0.0
        room = demand.tolerance if isinstance(demand, Change) else demand.high - demand.low
        if calibration and demand.output.calibration:
            return float(calibration.least_step(min(room, Fraction(99, 100))))
        return float(room)

    @property
    def on_decision(self) -> bool:
        return isinstance(self.claim.demand, Transitions)

    @cached_property
    def contrasts(self) -> np.ndarray:
        """A line for each such difference, with a factor for each class. The first of two classes scores 0."""
        unit = np.eye(self.class_count)
        match demand := self.claim.demand:
            case Transitions():
                return np.array([unit[first] - unit[second] for first, second in sorted(demand.forbidden)])
            case Change():
                return np.array([-way * unit[demand.output.column] for way in demand.directions])
            case Band():
                return np.array([way * unit[demand.output.column] for way in (1, -1)])
            case _:
                assert_never(demand)

    @property
    def direction(self) -> int:
        """1 if `feature` may move the scores only toward the later classes, -1 if toward the earlier, 0 if neither."""
        if self.feature is None:
            return 0
        return 1 if self.contrasts.sum(axis=0) @ np.arange(self.class_count) >= 0 else -1

    def left_to_partner(self, allowed: frozenset[int], *, upwards: bool) -> frozenset[int]:
        """The classes that the second input (if `upwards`) or the first may get, if the other gets an allowed one."""
        pairs = (pair for pair in product(range(self.class_count), repeat=2) if pair not in self._forbidden)
        return frozenset(pair[upwards] for pair in pairs if pair[not upwards] in allowed)

    @cached_property
    def _forbidden(self) -> frozenset[tuple[int, int]]:
        """The classes that the first and the second input cannot get together."""
        if isinstance(demand := self.claim.demand, Transitions):
            return demand.forbidden
        if self.class_count > 2 or self.keeps_leeway:  # then the scores' difference settles no decision
            return frozenset()
        return frozenset((1, 0) if contrast[1] > 0 else (0, 1) for contrast in self.contrasts)


Requirement = ClassRequirement | PairRequirement


def has_leeway(claim: MonotoneClaim | InvariantClaim) -> bool:
    return isinstance(claim.demand, Band) or (isinstance(claim.demand, Change) and claim.demand.tolerance > 0)


def requirement_of(claim: Claim, class_count: int, *, use_leeway: bool = False) -> Requirement | None:
    """None if training cannot enforce a claim of this kind."""
    match claim:
        case ClassClaim():
            return ClassRequirement(claim, claim.demand.allowed)
        case MonotoneClaim():
            return PairRequirement(claim, claim.feature, class_count, use_leeway and has_leeway(claim))
        case InvariantClaim():
            return PairRequirement(claim, None, class_count, use_leeway and has_leeway(claim))
        case ScoreClaim() | RobustClaim() | CoveredClaim() | RateClaim():
            return None
        case _:
            assert_never(claim)
