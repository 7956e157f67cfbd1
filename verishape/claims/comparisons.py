"""Goals that compare scores: with a number, with each other, or with themselves at another input."""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial

from verishape.claims import factors
from verishape.claims.factors import Factor
from verishape.claims.goals import Goal, ProbabilityGoal, SumGoal
from verishape.claims.queries import Query
from verishape.claims.scores import Score, Scores
from verishape.claims.sums import FactorSum
from verishape.model import Calibration

MAX_LEAF_PAIRS = 1_000_000  # beyond so many, the two inputs get a copy of each tree that tells them apart
Pair = tuple[Score, Score]  # one expert at two inputs


class Comparisons:
    """An imported model's native score may be off by its `rounding`. So a goal is met where it *may* be met natively.

    With `certain`, it is met only where it is however the native model rounds.
    """

    def __init__(self, scores: Scores, *, certain: bool) -> None:
        self._scores, self._space, self.certain = scores, scores.space, certain
        self._leeway = -1 if certain else 1

    def exceeds(self, plus: Score | None, minus: Score | None, offset: Fraction, *, strict: bool) -> SumGoal:
        """`plus - minus + offset` is above 0 or, unless `strict`, equal to it."""

        def boxes() -> FactorSum:
            parts = [*self._factors(plus), *map(factors.negated, self._factors(minus))]
            return self._sum(factors.merged(parts) if plus and minus else parts)

        signed = (() if score is None else (score,) for score in (plus, minus))
        make_boxes = partial(self._scores.once, ("boxes", plus, minus), boxes)
        return SumGoal(self._space, next(signed), next(signed), offset, strict, self._leeway, make_boxes)

    def falls(
        self, query: Query, pairs: Sequence[Pair], by: Fraction = Fraction(0), *, strict: bool = True
    ) -> list[SumGoal]:
        """Together, the scores are lower at the second of each pair than at the first, by more than `by`."""
        higher, lower = zip(*pairs, strict=True)
        key = ("fall", *pairs, query.order, *query.root.values())

        def boxes() -> FactorSum:
            return self._sum([part for pair in pairs for part in self._differences(query, *pair)])

        make_boxes = partial(self._scores.once, key, boxes)
        goal = SumGoal(self._space, higher, lower, -by, strict, self._leeway, make_boxes, query.order)
        model = higher[0].model
        within_rounding = model.relative_rounding or by < 2 * model.rounding
        if self.certain or not within_rounding or len(pairs) > 1 or not goal.is_rational:
            return [goal]
        # A rounded sum is monotone in its terms, so a native score falls only if one of its terms does.
        return [goal, *self._some_term_changes(query, pairs, either_way=False)]

    def changes_natively(self, query: Query, pairs: Sequence[Pair]) -> list[SumGoal]:
        """What it takes for any of these native scores to differ between the inputs, beyond what `falls` says."""
        if self.certain or not pairs[0][0].model.is_rounded or any(first.smooth for first, _ in pairs):
            return []
        return self._some_term_changes(query, pairs, either_way=True)

    def probability_falls(
        self, higher: Score, lower: Score, difference: SumGoal, calibration: Calibration, by: Fraction
    ) -> Goal:
        first, second = (
            self.exceeds(higher, None, Fraction(0), strict=True),
            self.exceeds(None, lower, Fraction(0), strict=True),
        )
        return ProbabilityGoal(first, second, difference, calibration, by)

    def _some_term_changes(self, query: Query, pairs: Sequence[Pair], *, either_way: bool) -> list[SumGoal]:
        """No goal if a linear term can do that, as it then does between almost any two inputs."""
        for higher, lower in pairs:
            for variable, weight in higher.linear.items():
                rises_with_order = query.order and variable == query.order[0 if weight > 0 else 1]
                if variable not in lower.linear and (either_way or not rises_with_order):
                    return []

        def counts() -> FactorSum:
            parts = [part for pair in pairs for part in self._differences(query, *pair, counted=True)]
            flags = [[(sides, int(value != 0 if either_way else value > 0)) for sides, value in part] for part in parts]
            return FactorSum([part for part in flags if any(value for _, value in part)], self._space, 1)

        return [SumGoal(self._space, (), (), Fraction(0), True, self._leeway, counts, query.order, counts_changes=True)]

    def _differences(self, query: Query, plus: Score, minus: Score, *, counted: bool = False) -> list[Factor]:
        """Only the boxes and trees that tell the two inputs apart within the query's root."""

        def build() -> list[Factor]:
            space, pieces = self._space, dict.fromkeys(plus.renaming, 0)
            for name, variable in (*plus.renaming.items(), *minus.renaming.items()):
                pieces[name] |= space.pieces(name, query.root.get(variable) or space.whole(variable))
            varied = {name for name, variable in plus.renaming.items() if variable != minus.renaming[name]}
            parts = []
            for whole in self._scores.factors(plus):
                factor = factors.restricted(whole, pieces)
                if any(not varied.isdisjoint(sides) for sides, _ in factor):
                    first, second = (factors.renamed(factor, score.renaming) for score in (plus, minus))
                    parts.append(factors.difference(first, second, query.order))
            return [part for part in parts if any(value for _, value in part)]

        return self._scores.once(("differences", plus, minus, query.order, *query.root.values()), build)

    def _factors(self, score: Score | None) -> list[Factor]:
        return [factors.renamed(factor, score.renaming) for factor in self._scores.factors(score)] if score else []

    def _sum(self, parts: list[Factor]) -> FactorSum:
        return FactorSum(parts, self._space, self._scores.denominator)
