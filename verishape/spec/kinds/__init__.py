"""The kinds of property. Each module says of one kind what its keys are, how it is worded, which inputs it speaks of
and what it demands there.

`Claim` is the union of them. A later stage that treats kinds differently has one `match` that ends in `assert_never`,
so mypy points to every place that a new kind needs.
"""

from collections.abc import Iterable
from typing import get_args

from verishape.spec.kinds.classes import ClassClaim
from verishape.spec.kinds.covered import CoveredClaim
from verishape.spec.kinds.invariant import InvariantClaim
from verishape.spec.kinds.monotone import MonotoneClaim
from verishape.spec.kinds.rate import RateClaim
from verishape.spec.kinds.robust import RobustClaim
from verishape.spec.kinds.score import ScoreClaim

UniversalClaim = ClassClaim | ScoreClaim | MonotoneClaim | InvariantClaim  # of every input of a region
InputClaim = UniversalClaim | RobustClaim  # an input, or a pair, can break these
CountClaim = CoveredClaim | RateClaim  # decided by counting a table's rows
Claim = InputClaim | CountClaim
KINDS: dict[str, type[Claim]] = {kind.KIND: kind for kind in get_args(Claim)}

__all__ = [
    "KINDS",
    "Claim",
    "ClassClaim",
    "CountClaim",
    "CoveredClaim",
    "InputClaim",
    "InvariantClaim",
    "MonotoneClaim",
    "RateClaim",
    "RobustClaim",
    "ScoreClaim",
    "UniversalClaim",
    "universal",
]


def universal(claims: Iterable[Claim]) -> list[UniversalClaim]:
    """Those that speak of every input of a region, and not of a table."""
    return [claim for claim in claims if isinstance(claim, UniversalClaim)]
