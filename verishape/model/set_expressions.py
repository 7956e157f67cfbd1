"""Where an expert of boxes alone fires, as a count of shapes or in unions, intersections and differences."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, combinations, islice

from verishape.geometry import Condition, Where
from verishape.model.decision import DecisionRule
from verishape.model.parts import Expert

UNION, INTERSECTION, DIFFERENCE = "\N{UNION}", "\N{INTERSECTION}", "\\"
EVERYTHING, NOTHING = "all inputs", "no input"
MAX_SHAPES, MAX_INTERSECTIONS = 40, 200
MAX_LENGTH, MAX_BRACKETS = 70, 2  # past these, the weights are easier to read

# k stands for the inside of shape k, counted from 1, and -k for its outside.
Intersection = frozenset[int]


def shapes_needed(expert: Expert, rule: DecisionRule) -> tuple[int, int] | None:
    """(class index, M) if that class is given exactly where at least M of the shapes hold, whichever they are."""
    weights = [Fraction(box.weight) for box in expert.boxes]
    if not weights or not (min(weights) > 0 or max(weights) < 0):
        return None
    toward = weights[0] > 0

    def fewest(order: list[Fraction]) -> int | None:
        sums = accumulate(order, initial=Fraction(expert.intercept))
        return next((count for count, total in enumerate(sums) if _reaches(total, rule) == toward), None)

    needed = fewest(sorted(weights))
    return (int(toward), needed) if needed and needed == fewest(sorted(weights, reverse=True)) else None


def set_expression(expert: Expert, rule: DecisionRule) -> str | None:
    """The inputs for which a box expert fires, in terms of its shapes S1, S2, ...; None unless that is short."""
    if len(expert.boxes) > MAX_SHAPES:
        return None
    sets = list(islice(_minimal_intersections(expert, rule), MAX_INTERSECTIONS + 1))
    if len(sets) > MAX_INTERSECTIONS:
        return None
    wheres = [box.where for box in expert.boxes]
    apart = {(i + 1, j + 1) for i, a in enumerate(wheres) for j, b in enumerate(wheres) if _disjoint(a, b)}
    possible = {
        frozenset(k for k in one if k > 0 or not any((-k, other) in apart for other in one))
        for one in sets
        if not any(pair in apart for pair in combinations(one, 2))
    }
    text = _union_text({one for one in possible if not any(other < one for other in possible)})
    depth = max(accumulate((character == "(") - (character == ")") for character in text))
    return text if len(text) <= MAX_LENGTH and depth <= MAX_BRACKETS else None


def _reaches(total: Fraction, rule: DecisionRule) -> bool:
    return bool(rule.fires(total))


def _minimal_intersections(expert: Expert, rule: DecisionRule) -> Iterator[Intersection]:
    """The least sets of favourable facts that make the expert fire, whatever the other shapes do."""
    facts = [(abs(Fraction(b.weight)), k if b.weight > 0 else -k) for k, b in enumerate(expert.boxes, 1) if b.weight]
    facts.sort(reverse=True)

    def extend(start: int, total: Fraction, chosen: Intersection) -> Iterator[Intersection]:
        if _reaches(total, rule):
            yield chosen
            return
        for index in range(start, len(facts)):
            if not _reaches(total + sum(size for size, _ in facts[index:]), rule):
                return
            yield from extend(index + 1, total + facts[index][0], chosen | {facts[index][1]})

    return extend(0, Fraction(expert.intercept) - sum(size for size, k in facts if k < 0), frozenset())


def _disjoint(first: Where, second: Where) -> bool:
    return any(_exclusive(side, second[name]) for name, side in first.items() if name in second)


def _exclusive(first: Condition, second: Condition) -> bool:
    if first.holds(None) and second.holds(None):
        return False
    if first.one_of is not None and second.one_of is not None:
        return set(first.one_of).isdisjoint(second.one_of)
    (low, high), (other_low, other_high) = first.closed_range(), second.closed_range()
    return max(low, other_low) > min(high, other_high)


def _union_text(sets: set[Intersection]) -> str:
    if not sets:
        return NOTHING
    if frozenset() in sets:
        return EVERYTHING
    if common := frozenset.intersection(*sets):
        return _intersection_text(common, _union_text({one - common for one in sets}))
    counts = Counter(k for one in sets for k in one)
    shared = min(counts, key=lambda k: (-counts[k], abs(k)))
    if counts[shared] == 1:
        parts = [{one} for one in sorted(sets, key=lambda one: sorted(map(abs, one)))]
    else:
        parts = [{one for one in sets if shared in one}, {one for one in sets if shared not in one}]
    return f" {UNION} ".join(_bracketed(_union_text(part)) for part in parts)


def _intersection_text(facts: Intersection, rest: str) -> str:
    inside = [f"S{k}" for k in sorted(facts) if k > 0] + ([] if rest == EVERYTHING else [rest])
    kept = inside[0] if len(inside) == 1 else f" {INTERSECTION} ".join(map(_bracketed, inside)) or EVERYTHING
    removed = f" {UNION} ".join(f"S{-k}" for k in sorted(facts, reverse=True) if k < 0)
    return f"{_bracketed(kept)} {DIFFERENCE} {_bracketed(removed)}" if removed else kept


def _bracketed(text: str) -> str:
    return text if text == EVERYTHING or " " not in text else f"({text})"
