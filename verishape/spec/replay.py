"""Whether given inputs really are a counterexample."""

from collections.abc import Sequence

from verishape.errors import InternalError
from verishape.expressions.predicates import holds
from verishape.geometry import Point
from verishape.model import exact
from verishape.spec.binding import BoundSpec
from verishape.spec.kinds import Claim, CountClaim


def speaks_of(bound: BoundSpec, claim: Claim, points: Sequence[Point]) -> bool:
    """Whether the claim says something about this input, or this pair."""
    if len(points) != (2 if claim.varied else 1) or not all(map(bound.admits, points)):
        return False
    if not all(holds(claim.region, point) for point in (points if claim.second_in_region else points[:1])):
        return False
    first, last = points[0], points[-1]
    return all(first[name] == last[name] for name in first.keys() - claim.varied) and claim.relates(first, last)


def refutes(bound: BoundSpec, claim: Claim, points: Sequence[Point]) -> bool:
    """Whether these inputs break the claim, and by more than an imported model's rounding could explain."""
    if isinstance(claim, CountClaim) or not speaks_of(bound, claim, points):
        return False
    model = bound.model
    answers = [exact.evaluate(model, point) for point in points]
    if model.classes:
        labels = [model.classes[model.rule.possible(answer.scores)[0]] for answer in answers]
        if labels != model.predict(list(points)).tolist():
            raise InternalError(f"predict disagrees with the model's exact meaning on {list(points)}.")
    return claim.demand.broken_by(answers)
