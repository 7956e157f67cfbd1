"""Where a sum of boxes fires, as a count of shapes or in unions, intersections and differences."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, combinations, islice

from verishape.geometry import Condition, Where
from verishape.model.parts import Expert

UNION, INTERSECTION, DIFFERENCE = "\N{UNION}", "\N{INTERSECTION}", "\\"
EVERYTHING, NOTHING = "all inputs", "no input"
MAX_SHAPES, MAX_TERMS = 40, 200
MAX_LENGTH, MAX_BRACKETS = 70, 2  # past these, the weights are easier to read

# A term is an intersection: k stands for the inside of shape k, counted from 1, and -k for its outside.
Term = frozenset[int]


def shapes_needed(expert: Expert, *, strict: bool) -> tuple[int, int] | None:
    """(class index, M) if that class is given exactly where at least M of the shapes hold, whichever they are."""
    weights = [Fraction(box.weight) for box in expert.boxes]
    if expert.kernels or not weights or not (min(weights) > 0 or max(weights) < 0):
        return None
    toward = weights[0] > 0

    def fewest(order: list[Fraction]) -> int | None:
        sums = accumulate(order, initial=Fraction(expert.intercept))
        return next((count for count, total in enumerate(sums) if _reaches(total, strict) == toward), None)

    needed = fewest(sorted(weights))
    return (int(toward), needed) if needed and needed == fewest(sorted(weights, reverse=True)) else None


def set_terms(expert: Expert, *, strict: bool) -> str | None:
    """The inputs for which a box expert fires, in terms of its shapes S1, S2, ...; None unless that is short."""
    if expert.kernels or len(expert.boxes) > MAX_SHAPES:
        return None
    terms = list(islice(_minimal_terms(expert, strict), MAX_TERMS + 1))
    if len(terms) > MAX_TERMS:
        return None
    wheres = [box.where for box in expert.boxes]
    apart = {(i + 1, j + 1) for i, a in enumerate(wheres) for j, b in enumerate(wheres) if _disjoint(a, b)}
    possible = {
        frozenset(k for k in term if k > 0 or not any((-k, other) in apart for other in term))
        for term in terms
        if not any(pair in apart for pair in combinations(term, 2))
    }
    text = _union_text({term for term in possible if not any(other < term for other in possible)})
    depth = max(accumulate((character == "(") - (character == ")") for character in text))
    return text if len(text) <= MAX_LENGTH and depth <= MAX_BRACKETS else None


def _reaches(total: Fraction, strict: bool) -> bool:
    return total > 0 if strict else total >= 0


def _minimal_terms(expert: Expert, strict: bool) -> Iterator[Term]:
    """The least sets of favourable facts that make the expert fire, whatever the other shapes do."""
    facts = [(abs(Fraction(b.weight)), k if b.weight > 0 else -k) for k, b in enumerate(expert.boxes, 1) if b.weight]
    facts.sort(reverse=True)

    def extend(start: int, total: Fraction, chosen: Term) -> Iterator[Term]:
        if _reaches(total, strict):
            yield chosen
            return
        for index in range(start, len(facts)):
            if not _reaches(total + sum(size for size, _ in facts[index:]), strict):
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


def _union_text(terms: set[Term]) -> str:
    if not terms:
        return NOTHING
    if frozenset() in terms:
        return EVERYTHING
    if common := frozenset.intersection(*terms):
        return _intersection_text(common, _union_text({term - common for term in terms}))
    counts = Counter(k for term in terms for k in term)
    shared = min(counts, key=lambda k: (-counts[k], abs(k)))
    if counts[shared] == 1:
        parts = [{term} for term in sorted(terms, key=lambda term: sorted(map(abs, term)))]
    else:
        parts = [{term for term in terms if shared in term}, {term for term in terms if shared not in term}]
    return f" {UNION} ".join(_bracketed(_union_text(part)) for part in parts)


def _intersection_text(facts: Term, rest: str) -> str:
    inside = [f"S{k}" for k in sorted(facts) if k > 0] + ([] if rest == EVERYTHING else [rest])
    kept = inside[0] if len(inside) == 1 else f" {INTERSECTION} ".join(map(_bracketed, inside)) or EVERYTHING
    removed = f" {UNION} ".join(f"S{-k}" for k in sorted(facts, reverse=True) if k < 0)
    return f"{_bracketed(kept)} {DIFFERENCE} {_bracketed(removed)}" if removed else kept


def _bracketed(text: str) -> str:
    return text if text == EVERYTHING or " " not in text else f"({text})"
