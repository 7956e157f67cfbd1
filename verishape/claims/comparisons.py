"""Goals that compare scores: with a number, with each other, or with themselves at another input."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial, reduce
from typing import TypeVar

from verishape.claims import factors
from verishape.claims.factors import Factor
from verishape.claims.goals import Goal, ProbabilityGoal, SumGoal
from verishape.claims.queries import Query
from verishape.claims.scores import Score, Scores
from verishape.claims.sums import FactorSum
from verishape.geometry import Cell, Span
from verishape.model import Calibration

MAX_LEAF_PAIRS = 1_000_000  # beyond so many, the two inputs get a copy of each tree that tells them apart
T = TypeVar("T")
Pair = tuple[Score, Score]  # one expert at two inputs


class Comparisons:
    """An imported model's native score may be off by its `rounding`. So a goal is met where it *may* be met natively.

    With `certain`, it is met only where it is however the native model rounds.
    """

    def __init__(self, scores: Scores, query: Query, *, certain: bool) -> None:
        self._scores, self._space, self.certain = scores, scores.space, certain
        self._query = query
        self._leeway = -1 if certain else 1

    def exceeds(self, plus: Score | None, minus: Score | None, offset: Fraction, *, strict: bool) -> SumGoal:
        """`plus - minus + offset` is above 0 or, unless `strict`, equal to it."""

        def boxes() -> FactorSum:
            parts = [*self._factors(plus), *map(factors.negated, self._factors(minus))]
            return self._sum(factors.merged(parts) if plus and minus else parts)

        signed = (() if score is None else (score,) for score in (plus, minus))
        is_for_any_region = not any(score.forest for score in (plus, minus) if score)
        make_boxes = (
            partial(self._scores.once, ("boxes", plus, minus), boxes)
            if is_for_any_region
            else partial(self._of_region, ("boxes", plus, minus), boxes)
        )
        return SumGoal(self._space, next(signed), next(signed), offset, strict, self._leeway, make_boxes)

    def falls(self, pairs: Sequence[Pair], by: Fraction = Fraction(0), *, strict: bool = True) -> list[SumGoal]:
        """Together, the scores are lower at the second of each pair than at the first, by more than `by`."""
        higher, lower = zip(*pairs, strict=True)

        def boxes() -> FactorSum:
            return self._sum([part for pair in pairs for parts in self._differences(*pair) for part in parts])

        make_boxes = partial(self._of_region, ("fall", *pairs), boxes)
        goal = SumGoal(self._space, higher, lower, -by, strict, self._leeway, make_boxes, self._query.order)
        model = higher[0].model
        within_rounding = model.relative_rounding or by < 2 * model.rounding
        if self.certain or not within_rounding or len(pairs) > 1 or not goal.is_rational:
            return [goal]
        # A rounded sum is monotone in its terms, so a native score falls only if one of its terms does.
        return [goal, *self._some_term_changes(pairs, either_way=False)]

    def changes_natively(self, pairs: Sequence[Pair]) -> list[SumGoal]:
        """What it takes for any of these native scores to differ between the inputs, beyond what `falls` says."""
        if self.certain or not pairs[0][0].model.is_rounded or any(first.smooth for first, _ in pairs):
            return []
        return self._some_term_changes(pairs, either_way=True)

    def probability_falls(
        self, higher: Score, lower: Score, difference: SumGoal, calibration: Calibration, by: Fraction
    ) -> Goal:
        first, second = (
            self.exceeds(higher, None, Fraction(0), strict=True),
            self.exceeds(None, lower, Fraction(0), strict=True),
        )
        return ProbabilityGoal(first, second, difference, calibration, by)

    def _some_term_changes(self, pairs: Sequence[Pair], *, either_way: bool) -> list[SumGoal]:
        """No goal if a linear term can do that, as it then does between almost any two inputs."""
        for higher, lower in pairs:
            for variable, weight in higher.linear.items():
                rises_with_order = self._query.order and variable == self._query.order[0 if weight > 0 else 1]
                if variable not in lower.linear and (either_way or not rises_with_order):
                    return []

        def counts() -> FactorSum:
            listed = [self._differences(*pair) for pair in pairs]
            parts = [
                [(sides, int(value != 0 if either_way else value > 0)) for sides, value in part]
                for own, _ in listed
                for part in own
            ]
            parts += [[({}, 1)]] * any(unlisted for _, unlisted in listed)  # any of those may change
            return FactorSum([part for part in parts if any(value for _, value in part)], self._space, 1)

        return [
            SumGoal(
                self._space, (), (), Fraction(0), True, self._leeway, counts, self._query.order, counts_changes=True
            )
        ]

    def _differences(self, plus: Score, minus: Score) -> tuple[list[Factor], list[Factor]]:
        """The boxes and trees that tell the two inputs apart within the query's root, the one less the other.

        First come those whose options are pairs of leaves, which bound the difference best. Once there are too many
        such pairs, a tree stands twice instead, without the weights of the leaves that both inputs reach or neither.
        """

        def build() -> tuple[list[Factor], list[Factor]]:
            spans = self._spans(plus, minus)
            pieces = {
                name: self._space.pieces(name, self._span(plus, name))
                | self._space.pieces(name, self._span(minus, name))
                for name in spans
            }
            varied = {name for name, variable in plus.renaming.items() if variable != minus.renaming[name]}
            listed, unlisted, room = [], [], MAX_LEAF_PAIRS
            for whole in self._scores.factors_reached(plus, spans):
                factor = factors.restricted(whole, pieces)
                if all(varied.isdisjoint(sides) for sides, _ in factor):
                    continue
                first, second = (factors.renamed(factor, score.renaming) for score in (plus, minus))
                if len(factor) ** 2 <= room or factors.count_pairs(first, second) <= 2 * room:
                    listed.append(factors.difference(first, second, self._query.order))
                    room -= len(listed[-1])
                else:
                    own = [(sides, 0 if varied.isdisjoint(sides) else value) for sides, value in factor]
                    is_tree = factors.count_pairs(factor, factor) == len(factor)
                    first, second = (factors.renamed(own if is_tree else factor, s.renaming) for s in (plus, minus))
                    unlisted += [first, factors.negated(second)]
            return [part for part in listed if any(value for _, value in part)], unlisted

        return self._of_region(("differences", plus, minus), build)

    def _of_region(self, key: tuple[object, ...], build: Callable[[], T]) -> T:
        """Keeps what holds only within this query's root, for other queries with the same root."""
        return self._scores.recently((*key, self._query.order, *self._query.root.values()), build)

    def _span(self, score: Score, name: str) -> Span:
        return self._query.root.get(score.renaming[name]) or self._space.whole(score.renaming[name])

    def _spans(self, *scores: Score) -> Cell:
        """For each feature and formula, a span that holds its values at the inputs of all these scores."""
        return {name: reduce(Span.hull, (self._span(score, name) for score in scores)) for name in scores[0].renaming}

    def _factors(self, score: Score | None) -> list[Factor]:
        own = self._scores.factors(score, self._spans(score)) if score else []
        return [factors.renamed(factor, score.renaming) for factor in own if score]

    def _sum(self, parts: list[Factor]) -> FactorSum:
        return FactorSum(parts, self._space, self._scores.denominator)
