"""Single questions about a model, for coverage and for training under a spec."""

from dataclasses import dataclass
from functools import partial

from verishape.claims.translator import Translator
from verishape.expressions.predicates import Predicate
from verishape.geometry import Point
from verishape.prove.effort import Effort
from verishape.prove.outcomes import Closed, Found, Open
from verishape.prove.solving import solve, solve_for_certain
from verishape.prove.windows import Windows
from verishape.spec import BoundSpec


@dataclass(frozen=True)
class Answer:
    point: Point | None
    decided: bool  # with no point: there is none


class Questions:
    """An input meets the domain and `assume`. `timeout` is in seconds."""

    def __init__(self, bound: BoundSpec) -> None:
        self._translator = Translator(bound)
        self._windows = Windows(self._translator.space)

    def find_input(self, predicate: Predicate, *, timeout: float) -> Answer:
        return _answer(solve([self._translator.region(predicate)], Effort(self._windows, timeout)))

    def find_decision(self, predicate: Predicate, given: int, *, timeout: float) -> Answer:
        """An input that meets the predicate and gets `classes[given]`, however an imported model rounds."""
        translator = self._translator
        queries_for = partial(translator.decisions, translator.region(predicate), (translator.model, given))
        return _answer(solve_for_certain(queries_for, Effort(self._windows, timeout))[1])


def _answer(outcome: Found | list[Closed] | Open) -> Answer:
    if isinstance(outcome, Found):
        return Answer(outcome.query.points(outcome.cell)[0], True)
    return Answer(None, not isinstance(outcome, Open))
