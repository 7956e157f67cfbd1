"""What an engine makes of a query."""

from dataclasses import dataclass

from verishape.checker.proofs import BySolver, Proof
from verishape.claims.queries import Query
from verishape.geometry import Cell

OUT_OF_TIME = "the time ran out"
ROUNDING_REASON = "it depends on how the native model rounds its sums"


@dataclass(frozen=True)
class Found:
    query: Query
    cell: Cell  # holds one point


@dataclass(frozen=True)
class Closed:
    """There is no answer."""

    proof: Proof
    complete: bool = True  # False if the multipliers were not kept

    @property
    def by_solver(self) -> bool:
        return any(isinstance(step, BySolver) for step in self.proof)


@dataclass(frozen=True)
class Open:
    reason: str
    cells: tuple[Cell, ...]  # any answer lies in one of them


Outcome = Found | Closed | Open
