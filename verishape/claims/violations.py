"""From a demand to the queries whose answers break it.

A class's score is the largest of its experts'. So that it is high takes one query for each expert, and that it is low
takes one goal for each. Certificates refer to queries and goals by number: their order is part of the proof format.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import product
from typing import NamedTuple, assert_never

from verishape.claims.comparisons import Comparisons
from verishape.claims.goals import Goal
from verishape.claims.queries import Query
from verishape.claims.scores import Score, Scores
from verishape.claims.space import Names
from verishape.expressions.predicates import TRUE, Predicate, all_of, any_of, has_no_value
from verishape.model import Model
from verishape.spec.demands import Band, Change, Classes, Demand, Limited, Output, Transitions


class Way(NamedTuple):
    """One way for an input to get a class, or to pass a bound."""

    goals: list[Goal]
    top: Score | None = None  # the expert whose score it rests on
    fact: Predicate = TRUE


class Violations:
    """Of one model, at the inputs of a query that has no goals yet. See `Comparisons` for `certain`."""

    def __init__(self, scores: Scores, model: Model, query: Query, *, certain: bool) -> None:
        self._scores, self._model, self._query = scores, model, query
        self._compare = Comparisons(scores, query, certain=certain)

    def of(self, demand: Demand, *, symmetric: bool = False, margin: float = 0.0) -> list[Query]:
        """If the query is `symmetric` in its two inputs, one of each two mirrored violations is left out."""
        query, last = self._query, self._query.inputs[-1]
        match demand:
            case Classes():
                ways = [way for given in demand.forbidden for way in self.ways_to_class(last, given, margin)]
            case Limited(output):
                limits = (
                    self._ways_past(last, output, bound, above=above, strict=True) for bound, above in demand.limits
                )
                ways = [way for each in limits for way in each]
            case Transitions():
                changes = [(a, b) for a, b in sorted(demand.forbidden) if a > b or not symmetric]
                ways = [way for change in changes for way in self._transitions(*change)]
            case Change(output, directions, tolerance):
                orders = [query.inputs[::-direction] for direction in (directions[:1] if symmetric else directions)]
                ways = [way for higher, lower in orders for way in self._falls(higher, lower, output, tolerance)]
            case Band():
                orders = [query.inputs] if symmetric else [query.inputs, query.inputs[::-1]]
                ways = [way for higher, lower in orders for way in self._crossings(higher, lower, demand)]
            case _:
                assert_never(demand)
        return [query.within(way.fact).meeting(way.goals) for way in ways]

    def ways_to_class(self, names: Names, given: int, margin: float = 0.0) -> list[Way]:
        """With a `margin`, an input counts too if it comes nearer than that to the class."""
        model, scores = self._model, self._scores.of(self._model, names)
        rule, leads = model.rule, model.rule.leads(given)

        def goals_with(top: Score | None) -> Iterator[Goal]:
            for winner, loser, strict in leads:
                offset = Fraction(rule.cutoff) * ((winner is None) - (loser is None)) + Fraction(margin)
                for rival in [None] if loser is None else [scores[e] for e in model.experts_by_class[loser]]:
                    yield self._compare.exceeds(
                        None if winner is None else top, rival, offset, strict=strict or margin > 0
                    )

        if all(lead.winner is None for lead in leads):
            return [Way(list(goals_with(None)))]
        ways = [Way(list(goals_with(scores[expert])), scores[expert]) for expert in model.experts_by_class[given]]
        wins_ties = rule.name == "highest" and not any(lead.strict for lead in leads)
        if wins_ties and all(score.smooth for score in scores):  # every expert may abstain
            silent = (any_of(map(has_no_value, score.smooth.required)) for score in scores if score.smooth)
            ways.append(Way([], None, all_of(silent)))
        return ways

    def _ways_past(self, names: Names, output: Output, bound: Fraction, *, above: bool, strict: bool) -> list[Way]:
        scores = self._of_output(names, output)
        limit = output.score_limit(bound, above=above, strict=strict, certain=self._compare.certain)
        if isinstance(limit, float):
            return [Way([])] if (limit < 0) == above else []
        if above:
            return [Way([self._compare.exceeds(score, None, -limit, strict=strict)], score) for score in scores]
        return [Way([self._compare.exceeds(None, score, limit, strict=strict) for score in scores])]

    def _transitions(self, before: int, after: int) -> Iterator[Way]:
        """Each way starts with a goal that follows from the rest, and in which all that the inputs share cancels."""
        model, is_priority = self._model, self._model.rule.name == "priority"
        (first, second), (high, low) = (
            (self._query.inputs, (before, after)) if before > after else (self._query.inputs[::-1], (after, before))
        )
        at_first, at_second = self._scores.of(model, first), self._scores.of(model, second)
        for upper, lower in product(self.ways_to_class(first, high), self.ways_to_class(second, low)):
            implied: list[Goal] = []
            if is_priority:  # the later class's expert fires at the first input, and not at the second
                assert upper.top
                if not upper.top.reads_any(self._query.varied):
                    continue
                implied += self._compare.falls([(upper.top, at_second[upper.top.expert])])
            elif upper.top and lower.top:  # one expert loses its lead over the other
                # Native probabilities can round to a tie, which any other score may make or break.
                involved = at_first if model.is_rounded else [upper.top, lower.top]
                if not any(score.reads_any(self._query.varied) for score in involved):
                    continue
                if not (upper.top.smooth or lower.top.smooth):
                    pairs = [(upper.top, at_second[upper.top.expert]), (lower.top, at_first[lower.top.expert])]
                    implied += self._compare.falls(pairs)
                implied += self._compare.changes_natively(list(zip(at_first, at_second, strict=True)))
            yield Way([*implied, *upper.goals, *lower.goals], None, all_of([upper.fact, lower.fact]))

    def _falls(self, first: Names, second: Names, output: Output, tolerance: Fraction) -> Iterator[Way]:
        """Some expert is the largest at the first input, and is above every expert at the second."""
        compare, calibration, step = self._compare, output.calibration, tolerance
        if calibration:
            tolerance += 2 * output.doubt * (1 if compare.certain else -1)
            if tolerance >= 1:
                return
            step = calibration.least_step(max(tolerance, Fraction(0)))
        lower = self._of_output(second, output)
        for top, same in zip(self._of_output(first, output), lower, strict=True):
            if not top.reads_any(self._query.varied):
                continue
            goals: list[Goal] = [*compare.falls([(top, same)], step)]
            goals += [compare.exceeds(top, rival, -step, strict=True) for rival in lower if rival is not same]
            if calibration and (tolerance > 0 or not (calibration.rises_strictly or output.doubt)):
                goals += self._probability_goals(top, same, lower, Output(output.column, calibration), tolerance)
            yield Way(goals)

    def _probability_goals(
        self, top: Score, same: Score, lower: list[Score], output: Output, tolerance: Fraction
    ) -> Iterator[Goal]:
        compare, calibration = self._compare, output.calibration
        assert calibration
        # It follows that the higher probability is above the tolerance, and the lower one that far under 1.
        floor = output.score_limit(tolerance, above=True, strict=True, certain=False)
        ceiling = output.score_limit(1 - tolerance, above=False, strict=True, certain=False)
        if isinstance(floor, Fraction):
            yield compare.exceeds(top, None, -floor, strict=True)
        for rival in lower:
            if isinstance(ceiling, Fraction):
                yield compare.exceeds(None, rival, ceiling, strict=True)
            if rival is same:
                difference = compare.falls([(top, same)])[0]
            else:
                difference = compare.exceeds(top, rival, Fraction(0), strict=True)
            yield compare.probability_falls(top, rival, difference, calibration, tolerance)

    def _crossings(self, first: Names, second: Names, band: Band) -> Iterator[Way]:
        output, at_second = band.output, self._scores.of(self._model, second)
        high = output.score_limit(band.high, above=True, strict=False, certain=self._compare.certain)
        low = output.score_limit(band.low, above=False, strict=False, certain=self._compare.certain)
        over = self._ways_past(first, output, band.high, above=True, strict=False)
        for upper, lower in product(over, self._ways_past(second, output, band.low, above=False, strict=False)):
            implied = []
            if upper.top and isinstance(high, Fraction) and isinstance(low, Fraction) and high > low:
                if not upper.top.reads_any(self._query.varied):
                    continue
                implied = self._compare.falls([(upper.top, at_second[upper.top.expert])], high - low, strict=False)
            yield Way([*implied, *upper.goals, *lower.goals])

    def _of_output(self, names: Names, output: Output) -> list[Score]:
        scores = self._scores.of(self._model, names)
        return [scores[expert] for expert in self._model.experts_by_class[output.column]]
