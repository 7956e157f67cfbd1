"""From a claim to queries: for the inputs that it speaks of, and for those that break it."""

from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from typing import assert_never

from verishape.claims.comparisons import Comparisons
from verishape.claims.goals import Goal, SumGoal
from verishape.claims.queries import Query
from verishape.claims.scores import Score, Scores
from verishape.claims.space import Space
from verishape.claims.violations import Violations
from verishape.expressions.predicates import TRUE, Holds, Predicate, all_of, has_no_value
from verishape.geometry import Cell, Condition, Point, Span
from verishape.model import Model
from verishape.numeric.doubles import double_above, double_below
from verishape.spec import BoundSpec
from verishape.spec.demands import Classes, Transitions
from verishape.spec.distances import Distance
from verishape.spec.kinds import ClassClaim, InvariantClaim, MonotoneClaim, RobustClaim, ScoreClaim, UniversalClaim


class Translator:
    """Queries about the spec's model, or about `others` on the same features.

    A query asks for inputs that *may* be violations of an imported model. With `certain`, it asks for those that are
    violations however the native model rounds.
    """

    def __init__(self, bound: BoundSpec, *others: Model) -> None:
        self.bound, self.model = bound, bound.model
        self.space = Space(bound, others or [bound.model])
        self.scores = Scores(self.space)

    def region(self, predicate: Predicate = TRUE) -> Query:
        """For an input that meets the domain, `assume` and the predicate."""
        query = self._admitted(())
        return query.within(query.at_input(0, predicate))

    def subjects(self, claim: UniversalClaim) -> list[Query]:
        """Queries for what the claim speaks of. If none has an answer, it is vacuous."""
        query = self._scope(claim)
        if not claim.SYMMETRIC:
            return [query]
        queries = []
        for name in claim.varied:  # two distinct inputs differ in some feature: in its value, or in having one
            twin = self.space.twin(name)
            queries.append(replace(query, order=(name, twin)))
            queries.append(query.within(all_of([has_no_value(name), Holds(twin, Condition())])))
        return queries

    def violations(
        self, claim: UniversalClaim, *, certain: bool = False, margin: float = 0.0, within: Cell | None = None
    ) -> list[Query]:
        """For a `class` claim, a `margin` asks also for inputs whose native score may be that near to the cut-off."""
        query = self._scope(claim).inside(within or {})
        violations = Violations(self.scores, self.model, query, certain=certain)
        return violations.of(claim.demand, symmetric=claim.SYMMETRIC, margin=margin)

    def violations_around(self, claim: RobustClaim, row: Point, given: int, *, certain: bool = False) -> list[Query]:
        """Queries whose last input is a neighbour that breaks the claim for this row, which has the class `given`."""
        on_decision = isinstance(claim.demand, Transitions)
        query, here = self._admitted(() if on_decision else claim.varied), self.space.cell_of(row)
        nearby = {query.inputs[-1][name]: _reach(here[name], distance) for name, distance in claim.radius.items()}
        # The row is among its neighbours, so its own class needs no query of its own.
        demand = Classes(self.model.rule, frozenset([given])) if on_decision else claim.demand
        return Violations(self.scores, self.model, query.inside(here | nearby), certain=certain).of(demand)

    def decisions(self, query: Query, *decisions: tuple[Model, int], certain: bool = False) -> list[Query]:
        """Queries for an input to which each of these models gives the class with that index."""
        compare, queries = Comparisons(self.scores, query, certain=certain), []
        choices = (
            Violations(self.scores, m, query, certain=certain).ways_to_class(query.inputs[0], c) for m, c in decisions
        )
        for ways in product(*choices):
            goals: list[Goal] = [goal for way in ways for goal in way.goals]
            sums = [part for goal in goals for part in goal.sums]
            firing, quiet = [goal for goal in sums if not goal.minus], [goal for goal in sums if not goal.plus]
            implied: list[Goal] = []
            for high, low in product(firing, quiet):  # in the sum of two goals, what two models share cancels
                top, other = high.plus[0], low.minus[0]
                alike = (top.smooth and top.smooth.function) == (other.smooth and other.smooth.function)
                if alike and top.model is not other.model:
                    implied.append(
                        compare.exceeds(top, other, high.offset + low.offset, strict=high.strict or low.strict)
                    )
            region = query.within(all_of(way.fact for way in ways))
            queries += [region.meeting([*either, *implied, *goals]) for either in _overtaking(compare, sums)]
        return queries

    def _scope(self, claim: UniversalClaim) -> Query:
        query = self._admitted(claim.varied)
        in_region = range(len(query.inputs) if claim.second_in_region else 1)
        query = query.within(all_of(query.at_input(index, claim.region) for index in in_region))
        match claim:
            case ScoreClaim():
                return query
            case ClassClaim():
                return self._near(query, claim.radius)
            case InvariantClaim():
                return self._near(query, claim.within)
            case MonotoneClaim():
                order, ranked = (claim.feature, self.space.twin(claim.feature)), Condition(one_of=claim.ranks)
                return replace(query.within(all_of(Holds(variable, ranked) for variable in order)), order=order)
            case _:
                assert_never(claim)

    def _admitted(self, varied: tuple[str, ...]) -> Query:
        def build() -> Query:
            query = Query.of(self.space, varied)
            assumptions = (query.at_input(index, self.bound.assume) for index in range(len(query.inputs)))
            return query.within(all_of(assumptions), assumed=True)

        return self.scores.once(("admitted", varied), build)

    def _near(self, query: Query, distances: dict[str, Distance]) -> Query:
        twins = {name: self.space.twin(name) for name in distances}
        query = query.inside({twins[name]: _reach(query.root[name], each) for name, each in distances.items()})
        return query.within(all_of(each.predicate(name, twins[name]) for name, each in distances.items()), assumed=True)


def _overtaking(compare: Comparisons, sums: list[SumGoal]) -> list[list[Goal]]:
    """Goals of which one follows, and in which what two models share cancels; or else just no goal.

    If one model puts a class above another, and a second model puts it below, then the first class's score has fallen
    from one to the other, or the second's has risen.
    """

    def label(score: Score) -> str:
        return str(score.model.experts[score.expert].label)

    leads = [goal for goal in sums if goal.plus and goal.minus and not (goal.plus[0].smooth or goal.minus[0].smooth)]
    for first, second in combinations(leads, 2):
        (a, b), (c, d) = ((goal.plus[0], goal.minus[0]) for goal in (first, second))
        if a.model is not c.model and (label(a), label(b)) == (label(d), label(c)):
            strict = first.strict or second.strict
            sides = ((a, d, first.offset), (c, b, second.offset))
            return [[compare.exceeds(*side, strict=strict)] for side in sides]
    return [[]]


def _reach(span: Span, distance: Distance) -> Span:
    """The values that lie within a distance of some value of the span. Each edge of that is furthest out at an end."""
    if not span.has_values:
        return span
    ends = [Fraction(span.low), Fraction(span.high)]
    low, high = min(end - distance.reach(end) for end in ends), max(end + distance.reach(end) for end in ends)
    return Span(double_above(low), double_below(high), span.missing)
