"""Asking the prover about a candidate, within the time that the repair has."""

import time
from collections.abc import Callable, Iterable
from functools import partial

from verishape.claims.quantities import TooLarge
from verishape.claims.queries import Query
from verishape.claims.translator import Translator
from verishape.errors import InputError
from verishape.geometry import Point
from verishape.model import Model
from verishape.prove.effort import Effort
from verishape.prove.outcomes import Found
from verishape.prove.questions import Answer
from verishape.prove.solving import solve
from verishape.prove.tasks import DEFAULT_TIMEOUT
from verishape.prove.verification import ends_at
from verishape.prove.windows import Windows
from verishape.spec import Spec, bind
from verishape.spec.kinds import universal

SECONDS_TO_REPEAT = 10.0  # a line of progress
SHARE_FOR_A_TRIAL = 1 / 8  # of a property's timeout, so that what a trial proves is proved again with time to spare


class Progress:
    """Says what is going on, and stops the repair when its time is up."""

    def __init__(self, time_limit: float | None, timeout: float | None, say: Callable[[str], None]) -> None:
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"the time limit is a number of seconds above 0, not {time_limit!r}.")
        self._limit, self._ends_at, self._say, self._line = time_limit, ends_at(time_limit), say, "starting"
        self.timeout, self._said_at = DEFAULT_TIMEOUT if timeout is None else timeout, time.monotonic()

    @property
    def seconds_left(self) -> float:
        return self._ends_at - time.time()

    @property
    def is_half_over(self) -> bool:
        return self.seconds_left < (self._limit or 0) / 2

    def __call__(self, line: str | None = None) -> None:
        if self.seconds_left <= 0:
            raise InputError(
                f"the time limit of {self._limit:g} s ran out while {self._line}, so no model is returned."
            )
        if line not in (None, self._line) or time.monotonic() - self._said_at > SECONDS_TO_REPEAT:
            self._line, self._said_at = line or self._line, time.monotonic()
            self._say(self._line)


class Trial:
    """A candidate, as the prover has prepared it. An answer here steers the search, and is no verdict."""

    def __init__(self, model: Model, spec: Spec, progress: Progress) -> None:
        self.bound, self._progress = bind(spec, model), progress
        self.translator = Translator(self.bound)
        self._windows = Windows(self.translator.space)

    def unproved(self, ids: Iterable[str]) -> list[str]:
        claims = universal(self.bound.select(ids))
        answers = {claim.id: self.answer(partial(self.translator.violations, claim)) for claim in claims}
        return [id for id, answer in answers.items() if answer.point or not answer.decided]

    def answer(self, queries: Callable[[], list[Query]]) -> Answer:
        """The last input of an answer to any of the queries."""
        self._progress()
        seconds = min(SHARE_FOR_A_TRIAL * self._progress.timeout, self._progress.seconds_left, 1e9)
        try:
            outcome = solve(queries(), Effort(self._windows, seconds))
        except TooLarge:
            return Answer(None, False)
        point: Point | None = outcome.query.points(outcome.cell)[-1] if isinstance(outcome, Found) else None
        return Answer(point, isinstance(outcome, Found | list))
