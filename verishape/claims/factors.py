"""A sum of boxes, rewritten as a sum of *factors*.

A factor is a list of options. An option is a value and the pieces, as bits, that some variables must lie in.
Every input lies in at least one option, and each option that holds it has the factor's value there.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import accumulate, product

from verishape.claims.quantities import TooLarge
from verishape.claims.space import Space
from verishape.model import Model
from verishape.model.terms import BoxTerm, TreeTerm

FEW_SIDES = 32
MAX_LEAVES_REACHED = 150_000
Sides = dict[str, int]
Option = tuple[Sides, int]
Factor = list[Option]


def factors_of(model: Model, term: BoxTerm, space: Space, denominator: int) -> list[Factor]:
    """A tree's leaves make one factor. Values are in units of 1 / `denominator`."""
    variables = {name: space.variable(model, name) for name in term.names}
    whole = {name: space.pieces(name, space.whole(name)) for name in variables.values()}
    limits: list[tuple[str, int] | None] = []  # for each condition; None if the whole domain meets it
    for name, condition in term.conditions:
        bits = space.pieces_meeting(variables[name], condition) & whole[variables[name]]
        limits.append(None if bits == whole[variables[name]] else (variables[name], bits))
    limits.append(None)

    def option(weight: float, places: list[int]) -> Option:
        sides: Sides = {}
        for name, bits in filter(None, map(limits.__getitem__, places)):
            sides[name] = bits & sides[name] if name in sides else bits
        return sides, _in_units(weight, denominator)

    trees: dict[int | None, Factor] = defaultdict(list)
    for box, places in zip(term.boxes, term.table.tolist(), strict=True):
        sides, value = option(box.weight, places)
        if all(sides.values()):
            trees[box.tree].append((sides, value))
    factors = []
    for tree, leaves in trees.items():
        if tree is not None and _is_partition(leaves, whole):
            factors.append(leaves)
        else:
            for sides, value in leaves:
                factors.append([(sides, value), *(({name: whole[name] & ~bits}, 0) for name, bits in sides.items())])
    return [factor for factor in factors if any(value for _, value in factor)]


def forest_factors(term: TreeTerm, going_left: list[int], within: Sides, denominator: int) -> list[Factor]:
    """A factor for each tree, of just those leaves that inputs `within` these pieces of the features can reach.

    `going_left` has those pieces of each split's feature that do.
    """
    splits = term.forest.splits

    def halves(sides: Sides, number: int) -> tuple[Sides | None, Sides | None]:
        name = splits[number].feature
        here = sides.get(name) or within[name]
        left, right = here & going_left[number], here & ~going_left[number]
        if not (left and right):
            return (sides, None) if left else (None, sides)
        return sides | {name: left}, sides | {name: right}

    factors, room = [], MAX_LEAVES_REACHED
    for tree in range(len(term.forest.trees)):
        leaves = [(sides, _in_units(weight, denominator)) for sides, weight in term.walk(tree, Sides(), halves)]
        room -= len(leaves)
        if room < 0 or len(leaves) * len(term.forest.trees) > 4 * MAX_LEAVES_REACHED:
            raise TooLarge(f"its region reaches over {MAX_LEAVES_REACHED:,} leaves of the forest. Narrow it")
        factors.append(leaves)
    return [factor for factor in factors if any(value for _, value in factor)]


def _in_units(weight: float, denominator: int) -> int:
    top, bottom = weight.as_integer_ratio()
    return top * (denominator // bottom)


def _is_partition(leaves: Factor, whole: Sides) -> bool:
    """Disjoint boxes that together hold as many combinations of pieces as there are."""
    names = {name for sides, _ in leaves for name in sides}
    sizes = (math.prod(sides.get(name, whole[name]).bit_count() for name in names) for sides, _ in leaves)
    if sum(sizes) != math.prod(whole[name].bit_count() for name in names):
        return False
    return all(found == 1 << index for index, found in enumerate(_overlaps(leaves, leaves)))


def _overlaps(these: Factor, those: Factor) -> Iterator[int]:
    """For each of these options, a bit for each of those that shares an input with it."""
    holders: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
    for index, (sides, _) in enumerate(those):
        for name, bits in sides.items():
            holders[name][bits] |= 1 << index
    apart = {name: _apart_from(options) for name, options in holders.items()}
    for sides, _ in these:
        found = (1 << len(those)) - 1
        for name, bits in sides.items():
            found &= ~apart[name](bits) if name in apart else -1
        yield found


def _apart_from(holders: dict[int, int]) -> Callable[[int], int]:
    """Given the options that have each side, a function from pieces to the options whose side has none of them."""
    if len(holders) <= FEW_SIDES:
        return cache(lambda bits: sum(options for side, options in holders.items() if not side & bits))
    # A side's edges alternate: it starts at the first, stops at the second, and so on. Each rank is sorted apart.
    ranks: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for side, options in holders.items():
        for rank, edge in enumerate(set_bits(side ^ side << 1)):
            ranks[rank].append((edge, options))
    edges = [sorted(ranks[rank]) for rank in range(len(ranks))]
    passed = [[0, *accumulate(options for _, options in rank)] for rank in edges]
    everyone = sum(holders.values())

    @cache
    def apart(bits: int) -> int:
        own, met = list(set_bits(bits ^ bits << 1)), 0
        for (start, stop), rank in product(zip(own[::2], own[1::2], strict=True), range(0, len(edges), 2)):
            started = passed[rank][bisect_left(edges[rank], (stop,))]
            met |= started & ~passed[rank + 1][bisect_left(edges[rank + 1], (start + 1,))]
        return everyone & ~met

    return apart


def restricted(factor: Factor, pieces: Sides) -> Factor:
    """The same factor for the inputs in these pieces: without the options that none is in, or sides that all meet."""
    kept = []
    for sides, value in factor:
        for name, bits in sides.items():
            if not bits & pieces[name]:
                break
        else:
            kept.append(({name: bits & pieces[name] for name, bits in sides.items() if pieces[name] & ~bits}, value))
    return kept


def renamed(factor: Factor, names: dict[str, str]) -> Factor:
    changed = {name for name, variable in names.items() if name != variable}
    return [
        (sides if changed.isdisjoint(sides) else {names[name]: bits for name, bits in sides.items()}, value)
        for sides, value in factor
    ]


def negated(factor: Factor) -> Factor:
    return [(sides, -value) for sides, value in factor]


def difference(factor: Factor, other: Factor, order: tuple[str, str] | None) -> Factor:
    """One factor less another, at inputs where the first variable of `order` is below the second."""
    options = []
    for (sides, value), found in zip(factor, _overlaps(factor, other), strict=True):
        for index in set_bits(found):
            other_sides, other_value = other[index]
            both = sides
            if other_sides is not sides:
                both = sides | {name: bits & sides.get(name, -1) for name, bits in other_sides.items()}
            if order and order[0] in both and order[1] in both:
                lowest = both[order[0]] & -both[order[0]]
                if lowest.bit_length() > both[order[1]].bit_length():
                    continue
            options.append((both, value - other_value))
    return options


def count_pairs(factor: Factor, other: Factor) -> int:
    """At most so many options has their `difference`."""
    return sum(found.bit_count() for found in _overlaps(factor, other))


def merged(factors: Iterable[Factor]) -> list[Factor]:
    """Add up factors that have the same options, and drop those that come to nothing."""
    totals: dict[tuple[frozenset[tuple[str, int]], ...], Factor] = {}
    for factor in factors:
        shape = tuple(frozenset(sides.items()) for sides, _ in factor)
        earlier = totals.get(shape)
        totals[shape] = [(s, a + b) for (s, a), (_, b) in zip(earlier, factor, strict=True)] if earlier else factor
    return [factor for factor in totals.values() if any(value for _, value in factor)]


def set_bits(bits: int) -> Iterator[int]:
    while bits:
        yield (bits & -bits).bit_length() - 1
        bits &= bits - 1
