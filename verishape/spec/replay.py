"""Whether given inputs really are a counterexample."""

from collections.abc import Sequence
from fractions import Fraction

from verishape.errors import InternalError
from verishape.geometry import Point
from verishape.model import Model, exact
from verishape.model.reals import Real
from verishape.spec.binding import BoundSpec, Claim
from verishape.spec.formulas import holds


def speaks_of(bound: BoundSpec, claim: Claim, points: Sequence[Point]) -> bool:
    """Whether the claim says something about this input, or this pair."""
    kind = claim.prop.kind
    if len(points) != (1 if kind in ("class", "score") else 2) or not all(map(bound.admits, points)):
        return False
    first, last = points[0], points[-1]
    if not holds(claim.region, first) or not (kind == "robust" or holds(claim.region, last)):
        return False
    differing = {name for name in first if first[name] != last[name]}
    if not differing <= set(claim.varied):
        return False
    if kind == "robust":
        return all(_within(first[name], last[name], claim.prop.radius[name]) for name in differing)
    if kind == "monotone":
        (name,) = claim.varied
        ranks = [_rank(bound, name, point) for point in points]
        return ranks[0] is not None and ranks[1] is not None and ranks[0] < ranks[1]
    return len(points) == 1 or bool(differing)


def refutes(bound: BoundSpec, claim: Claim, points: Sequence[Point]) -> bool:
    """Whether these inputs break the claim, and by more than an imported model's rounding could explain."""
    if not speaks_of(bound, claim, points):
        return False
    prop, model = claim.prop, bound.model
    rounding = Fraction(model.rounding)
    scores = [exact.score(model, point) for point in points]
    if prop.kind == "score":
        if (score := scores[0]) is None:
            return prop.min is not None
        too_low = prop.min is not None and (score - (Fraction(prop.min) - rounding)).sign() < 0
        return too_low or (prop.max is not None and (score - (Fraction(prop.max) + rounding)).sign() > 0)
    if prop.on == "score":
        larger, smaller = scores if claim.side else scores[::-1]
        return larger is not None and (smaller is None or (larger - smaller - 2 * rounding).sign() > 0)
    sides = [certain_side(model, score) for score in scores]
    for side, label in zip(sides, model.predict(list(points)).tolist(), strict=True):
        if side is not None and label != model.classes[side]:
            raise InternalError(f"predict disagrees with the model's exact meaning on {list(points)}.")
    if prop.kind == "class":
        return sides == [1 - claim.side]
    if prop.kind == "monotone":
        return sides == [claim.side, 1 - claim.side]
    return sides in ([0, 1], [1, 0])


def certain_side(model: Model, score: Real | None) -> int | None:
    """The index of the class that this score gets, or None if the native model's rounding could change it."""
    least = 1 if model.strict else 0
    if score is None or (score - -model.rounding).sign() < least:
        return 0
    return 1 if (score - model.rounding).sign() >= least else None


def _within(first: float | str | None, second: float | str | None, radius: float) -> bool:
    return first is not None and second is not None and abs(Fraction(first) - Fraction(second)) <= radius


def _rank(bound: BoundSpec, name: str, point: Point) -> float | None:
    value = point[name]
    if isinstance(value, str):
        return bound.orders[name].index(value) if value in bound.orders[name] else None
    return value
