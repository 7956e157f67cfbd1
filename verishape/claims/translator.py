"""What each kind of property claims, as queries."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import product
from typing import Any, TypeVar

from verishape.claims import factors
from verishape.claims.factors import Factor
from verishape.claims.goals import Goal, Score
from verishape.claims.kernels import KernelSum
from verishape.claims.queries import Query
from verishape.claims.smooth import Smooth
from verishape.claims.space import Space
from verishape.claims.sums import FactorSum
from verishape.expressions.predicates import TRUE, Holds, Predicate, all_of
from verishape.geometry import Cell, Condition, Point
from verishape.model import Model
from verishape.numeric.doubles import double_above, double_below
from verishape.spec import BoundSpec, Claim

T = TypeVar("T")
MAX_LEAF_PAIRS = 1_000_000


class Unprepared(Exception):
    """A query on pairs of inputs would take too much time or memory to write down."""


class Translator:
    """Queries about the spec's model, and about `others` on the same features.

    An imported model's native score may be off by its `rounding`. So a query asks for inputs that *may* be
    violations. With `certain`, it asks for those that are violations however the native model rounds.
    """

    def __init__(self, bound: BoundSpec, *others: Model) -> None:
        self.bound, self.model = bound, bound.model
        self.space = Space(bound, others or [bound.model])
        boxes = (box for model in self.space.models for expert in model.experts for box in expert.boxes)
        self._denominator = max((box.weight.as_integer_ratio()[1] for box in boxes), default=1)
        self._built: dict[tuple[Any, ...], Any] = {}
        self.out_of_time: Callable[[], bool] = lambda: False

    def region(self, formula: Predicate, varied: tuple[str, ...] = ()) -> Query:
        return Query.of(self.space, self.bound.assume, formula, varied)

    def subjects(self, claim: Claim) -> list[Query]:
        """Queries for what the claim speaks of. If none has an answer, it is vacuous."""
        query = self._pairs_or_inputs(claim)
        if claim.prop.kind != "invariant":
            return [query]
        queries = []
        for name in claim.varied:  # two distinct inputs differ in some feature: in its value, or in having one
            twin = self.space.twin(name)
            queries.append(replace(query, order=(name, twin)))
            queries.append(query.within(all_of([Holds(name, Condition(is_missing=True)), Holds(twin, Condition())])))
        return queries

    def violations(
        self, claim: Claim, *, certain: bool = False, margin: float = 0.0, within: Cell | None = None
    ) -> list[Query]:
        """For a `class` claim, a `margin` asks also for inputs whose native score may be nearer to 0 than that."""
        query, prop = self._pairs_or_inputs(claim), claim.prop
        if within:
            query = replace(query, root={name: span.meet(within[name]) for name, span in query.root.items()})
        if prop.kind == "class":
            return self.decisions(query, 1 - claim.side, certain=certain, margin=margin)
        allowance = _allowance(self.model, certain)
        inputs = [self.scores(self.model, names) for names in query.inputs]
        if prop.kind == "score":
            queries = []
            if prop.min is not None:
                queries.append([self._goal(None, score, Fraction(prop.min) + allowance, True) for score in inputs[0]])
            if prop.max is not None:
                queries += [[self._goal(score, None, allowance - Fraction(prop.max), True)] for score in inputs[0]]
            return [query.meeting(goals) for goals in queries]
        # In a violation some expert is the largest at one input, and falls at the other. Invariance is symmetric.
        higher, lower = inputs if prop.kind == "invariant" or claim.side else inputs[::-1]
        queries = []
        for top, same in zip(higher, lower, strict=True):
            if self.model.features_of(top.expert).isdisjoint(claim.varied):
                continue
            goals = self._falls(query, top, same, allowance)
            if prop.on == "score":
                goals += [self._goal(top, rival, 2 * allowance, True) for rival in lower if rival is not same]
            else:
                goals += [self._fires(top, certain), *(self._quiet(score, certain) for score in lower)]
            queries.append(goals)
        return [query.meeting(goals) for goals in queries]

    def decisions(self, query: Query, side: int, *, certain: bool = False, margin: float = 0.0) -> list[Query]:
        """Queries for an input that gets this class."""
        scores = self.scores(self.model, query.inputs[0])
        if side == 0:
            return [query.meeting([self._quiet(score, certain, margin) for score in scores])]
        return [query.meeting([self._fires(score, certain, margin)]) for score in scores]

    def disagreements(self, query: Query, *decisions: tuple[Model, int], certain: bool = False) -> list[Query]:
        """Queries for an input to which each model gives the class with that index."""
        inputs = query.inputs[0]
        lower = [score for model, side in decisions if not side for score in self.scores(model, inputs)]
        queries = []
        for tops in product(*(self.scores(model, inputs) for model, side in decisions if side)):
            # That one score exceeds the other follows from the rest, and lets what the two models share cancel.
            alike = [(top, low) for top in tops for low in lower if top.expert.kernels == low.expert.kernels]
            goals = [self._exceeds(top, low, certain) for top, low in alike]
            goals += [*(self._fires(top, certain) for top in tops), *(self._quiet(low, certain) for low in lower)]
            queries.append(query.meeting(goals))
        return queries

    def neighbourhood(self, claim: Claim, row: Point) -> Query:
        """The inputs within a `robust` claim's radius of a row."""
        query = self._once(("inputs",), lambda: self.region(TRUE))
        root = {name: span.meet(query.root[name]) for name, span in self.space.cell_of(row).items()}
        for name, radius in claim.prop.radius.items():
            if (value := row[name]) is not None:
                low, high = Fraction(value) - Fraction(radius), Fraction(value) + Fraction(radius)
                root[name] = query.root[name].clipped(double_above(low), double_below(high), False)
        return replace(query, root=root)

    def scores(self, model: Model, names: dict[str, str]) -> list[Score]:
        if len(model.classes) != 2 or model.cutoff or model.formulas or any(e.linear for e in model.experts):
            raise Unprepared("the prover does not handle this form")
        varied = frozenset(name for name, variable in names.items() if name != variable)

        def rename(name: str) -> str:
            is_tanh = name not in names and not varied.isdisjoint(model.sources(name))
            return self.space.twin(name) if is_tanh or name in varied else name

        def score(index: int) -> Score:
            if not (kernels := model.experts[index].kernels):
                return Score(model, index, names, None)
            total = self._once(("kernels", id(model), index), lambda: KernelSum(kernels))
            return Score(model, index, names, Smooth(self.space, model, kernels, total, rename))

        return self._once(("scores", id(model), varied), lambda: [score(i) for i in range(len(model.experts))])

    def _pairs_or_inputs(self, claim: Claim) -> Query:
        query = self.region(claim.region, claim.varied)
        if claim.prop.kind != "monotone":
            return query
        order = (claim.varied[0], self.space.twin(claim.varied[0]))
        ranked = Condition(one_of=self.bound.orders.get(order[0]))
        return replace(query.within(all_of(Holds(variable, ranked) for variable in order)), order=order)

    def _fires(self, score: Score, certain: bool, margin: float = 0.0) -> Goal:
        if margin > 0:
            return self._goal(score, None, Fraction(margin) + Fraction(score.model.rounding), True)
        return self._goal(score, None, _allowance(score.model, certain), score.model.strict)

    def _quiet(self, score: Score, certain: bool, margin: float = 0.0) -> Goal:
        if margin > 0:
            return self._goal(None, score, Fraction(margin) + Fraction(score.model.rounding), True)
        return self._goal(None, score, _allowance(score.model, certain), not score.model.strict)

    def _exceeds(self, firing: Score, quiet: Score, certain: bool) -> Goal:
        offset = _allowance(firing.model, certain) + _allowance(quiet.model, certain)
        return self._goal(firing, quiet, offset, firing.model.strict or not quiet.model.strict)

    def _goal(self, plus: Score | None, minus: Score | None, offset: Fraction, strict: bool) -> Goal:
        def boxes() -> FactorSum:
            parts = [*self._factors(plus), *map(factors.negated, self._factors(minus))]
            return FactorSum(factors.merged(parts) if plus and minus else parts, self.space, self._denominator)

        return Goal(plus, minus, offset, strict, partial(self._once, ("boxes", plus, minus), boxes))

    def _falls(self, query: Query, higher: Score, lower: Score, allowance: Fraction) -> list[Goal]:
        """Goals for one expert's score to be less at the one input than at the other."""
        key = (higher, lower, query.order, *query.root.values())
        parts = partial(self._once, ("differences", *key), lambda: self._differences(query, higher, lower))
        boxes = partial(self._once, ("fall", *key), lambda: FactorSum(parts(), self.space, self._denominator))

        def counts() -> FactorSum:
            falls = [[(sides, int(value > 0)) for sides, value in part] for part in parts()]
            return FactorSum([part for part in falls if any(value for _, value in part)], self.space, 1)

        goals = [Goal(higher, lower, 2 * allowance, True, boxes, query.order)]
        if allowance > 0 and not any(goals[0].smooth):
            # Rounded sums are monotone in their terms, so a native score falls only if one of its terms does.
            goals.append(Goal(higher, lower, Fraction(0), True, counts, query.order, counts_falls=True))
        return goals

    def _differences(self, query: Query, plus: Score, minus: Score) -> list[Factor]:
        """Only the boxes and trees that tell the two inputs apart within the query's root."""
        pieces = {name: self.space.pieces(name, query.root[name]) for name in self.space.domain}
        varied = {name for name, variable in plus.names.items() if variable != minus.names[name]}
        pieces |= {name: pieces[name] | self.space.pieces(name, query.root[self.space.twin(name)]) for name in varied}
        parts, room = [], MAX_LEAF_PAIRS
        for whole in self._own_factors(plus):
            factor = factors.restricted(whole, pieces)
            if any(not varied.isdisjoint(sides) for sides, _ in factor):
                first, second = (factors.renamed(factor, score.names) for score in (plus, minus))
                parts.append(factors.difference(first, second, query.order))
                if (room := room - len(parts[-1])) < 0:
                    raise Unprepared(f"two inputs of its region can reach over {MAX_LEAF_PAIRS:,} pairs of leaves")
                if self.out_of_time():
                    raise Unprepared("the time ran out")
        return [part for part in parts if any(value for _, value in part)]

    def _factors(self, score: Score | None) -> list[Factor]:
        return [factors.renamed(factor, score.names) for factor in self._own_factors(score)] if score else []

    def _own_factors(self, score: Score) -> list[Factor]:
        key = ("factors", id(score.model), score.index)
        return self._once(key, lambda: factors.factors_of(score.expert, self.space, self._denominator))

    def _once(self, key: tuple[Any, ...], build: Callable[[], T]) -> T:
        if key not in self._built:
            self._built[key] = build()
        return self._built[key]


def _allowance(model: Model, certain: bool) -> Fraction:
    return Fraction(-model.rounding if certain else model.rounding)
