"""Single questions about a model, for coverage and for training under a spec."""

from dataclasses import dataclass

from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.expressions.predicates import Predicate
from verishape.geometry import Point
from verishape.prove import clock
from verishape.prove.outcomes import Found, Open
from verishape.prove.picks import Picker
from verishape.prove.solving import Effort, solve
from verishape.spec import BoundSpec


@dataclass(frozen=True)
class Answer:
    point: Point | None
    decided: bool  # with no point: there is none


class Questions:
    """An input meets the domain and `assume`. `timeout` is in seconds."""

    def __init__(self, bound: BoundSpec) -> None:
        self._translator = Translator(bound)
        self._picker = Picker(self._translator.space)

    def find_input(self, formula: Predicate, *, timeout: float) -> Answer:
        return self._answer([self._translator.region(formula)], timeout)

    def find_decision(self, formula: Predicate, side: int, *, timeout: float) -> Answer:
        """An input that meets the formula and gets `classes[side]`, however an imported model rounds."""
        translator, region = self._translator, self._translator.region(formula)
        answer = self._answer(translator.decisions(region, side, certain=True), timeout)
        if answer.point is None and translator.model.rounding:
            possible = self._answer(translator.decisions(region, side), timeout)
            return Answer(None, possible.decided and possible.point is None)
        return answer

    def _answer(self, queries: list[Query], timeout: float) -> Answer:
        outcome = solve(queries, Effort(self._picker, clock.now() + timeout))
        if isinstance(outcome, Found):
            return Answer(outcome.query.points(outcome.cell)[0], True)
        return Answer(None, not isinstance(outcome, Open))
