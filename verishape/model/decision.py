"""The decision rule: from the classes' scores to a class, and from a class to inequalities on those scores.

A class is an index into the model's `classes`. Two classes are the `priority` rule, where only the second has a score.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from verishape.model.reals import Real, compared

RuleName = Literal["highest", "priority"]


class Lead(NamedTuple):
    """The score of the class `winner` is above that of `loser` or, unless `strict`, equal. None is the cut-off."""

    winner: int | None
    loser: int | None
    strict: bool


@dataclass(frozen=True)
class DecisionRule:
    name: RuleName
    count: int  # of the classes
    strict: bool  # whether a tie goes to the earlier class
    cutoff: float = 0.0

    def leads(self, given: int) -> list[Lead]:
        """The inequalities that all hold exactly where this class is given. This is the rule's one definition."""
        later = range(given + 1, self.count)
        if self.name == "priority":
            fires = [Lead(given, None, self.strict)] if given else []
            return fires + [Lead(None, other, not self.strict) for other in later]
        over_earlier = [Lead(given, other, self.strict) for other in range(given)]
        return over_earlier + [Lead(given, other, not self.strict) for other in later]

    def possible(self, scores: Sequence[Real | None], rounding: Fraction = Fraction(0)) -> list[int]:
        """The classes that could be given if each exact score were off by up to `rounding`. None is minus infinity."""

        def may_hold(lead: Lead) -> bool:
            winner, loser = (Real.of(self.cutoff) if side is None else scores[side] for side in lead[:2])
            room = rounding * sum(side is not None for side in lead[:2])
            return compared(winner, loser, room) >= lead.strict

        return [given for given in range(self.count) if all(map(may_hold, self.leads(given)))]

    def fires(self, scores: Any) -> Any:
        """Where a score passes the cut-off."""
        return scores > self.cutoff if self.strict else scores >= self.cutoff

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The class of each row, from scores in floating point with the classes along the last axis."""
        if self.name == "highest":
            return scores.argmax(axis=-1) if self.strict else self.count - 1 - scores[..., ::-1].argmax(axis=-1)
        return (self.fires(scores) * np.arange(self.count)).max(axis=-1)

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """For each class, its least lead: above 0 where it is given, and else how far it is from that."""
        padded = np.concatenate([scores, np.full((*scores.shape[:-1], 1), self.cutoff)], axis=-1)
        with np.errstate(invalid="ignore", over="ignore"):
            leads = [(padded[..., winners] - padded[..., losers]) for winners, losers in self._columns]
        least = [np.where(np.isnan(lead), 0, lead).min(axis=-1) for lead in leads]  # two abstentions are a tie
        return np.stack(least, axis=-1)

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        """For each class, the winners and the losers of its leads, with the cut-off as one more column."""
        pairs = ([lead[:2] for lead in self.leads(given)] for given in range(self.count))
        return [np.array([[self.count if side is None else side for side in pair] for pair in own]).T for own in pairs]
