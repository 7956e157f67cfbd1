"""How queries are to be decided, and how much time and work that may take."""

import math
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

from verishape.prove.windows import Windows

Engine = Literal["auto", "smt"]
SolverName = Literal["z3", "cvc5"]
T = TypeVar("T")
Steps = Generator[int, None, T]  # work that can be put down: it yields the number of cells that each stretch took


class Clock:
    """Seconds since it was made, without one-off work such as loading compiled code or starting a solver."""

    def __init__(self) -> None:
        self._start, self.setup_seconds = time.monotonic(), 0.0

    def now(self) -> float:
        return time.monotonic() - self._start - self.setup_seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.setup_seconds += time.monotonic() - start


@dataclass
class Effort:
    windows: Windows
    deadline: float  # on its clock
    engine: Engine = "auto"
    solver: SolverName = "z3"
    keep: bool = False  # whether proofs must come with their multipliers
    steps: float = math.inf  # what is left of a limit on work
    spent: int = 0
    clock: Clock = field(default_factory=Clock)

    @property
    def seconds_left(self) -> float:
        return self.deadline - self.clock.now()

    @property
    def exhausted(self) -> bool:
        return self.steps <= 0 or self.seconds_left <= 0

    def lasting(self, seconds: float) -> "Effort":
        """The same effort with at least so much time left."""
        return replace(self, deadline=max(self.deadline, self.clock.now() + seconds))


def at_most(steps: Steps[T], count: float) -> Steps[T | None]:
    """The result, if it comes within so many steps. The work can be taken up again afterwards."""
    while count > 0:
        try:
            cost = next(steps)
        except StopIteration as stop:
            return stop.value
        count -= cost
        yield cost
    return None
