"""Other tools on the question: can one feature take a tree ensemble's score from one side of a band to the other?

The two inputs share all leaves that the feature cannot reach, and the bound on their difference is stated too.
"""

import math
import time
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise

from box_peers import cp_sat_verdict, highs_verdict, in_pieces, new_highs, veritas_search

SCALE = 2**24  # weights become whole numbers


@dataclass
class Problem:
    pieces: list  # how many each feature has; the last entry is the varied feature at the second input
    trees: list  # of leaves (weight, {feature: (first piece, last piece)})
    varied: int
    low: int
    high: int

    @classmethod
    def of(cls, model, claim):
        """An `invariant` property with a `band`, on one numeric feature and with no region."""
        (expert,), (name,), trees = model.experts, claim.varied, defaultdict(list)
        pieces, boxes = in_pieces(model)
        for box, sides in zip(expert.boxes, boxes, strict=True):
            if all(first <= last for first, last in sides.values()):
                trees[box.tree].append((round(box.weight * SCALE), sides))
        low, high = ((end - expert.intercept) * SCALE for end in claim.prop.band)
        varied = model.column(name)
        return cls([*pieces, pieces[varied]], list(trees.values()), varied, math.floor(low), math.ceil(high))

    def at_second(self, sides):
        return {len(self.pieces) - 1 if feature == self.varied else feature: side for feature, side in sides.items()}


def state(problem, binary, fraction, require, total):
    """Kantchelian's program, with a row for each threshold of each tree. Returns the difference of the two scores."""
    upto = [[binary() for _ in range(count - 1)] for count in problem.pieces]
    for lower, higher in (pair for chain in upto for pair in pairwise(chain)):
        require(lower <= higher)
    shared, own = [], ([], [])
    for leaves in problem.trees:
        common = [(weight, sides, fraction()) for weight, sides in leaves if problem.varied not in sides]
        shared += [weight * holds for weight, _, holds in common]
        for terms, rename in zip(own, (dict, problem.at_second), strict=True):
            reached = [(weight, rename(sides), fraction()) for weight, sides in leaves if problem.varied in sides]
            terms += [weight * holds for weight, _, holds in reached]
            if reached or rename is dict:
                _one_leaf(common + reached, upto, require, total)
    require(total(shared + own[0]) >= problem.high)
    require(total(shared + own[1]) <= problem.low)
    require((difference := total(own[0]) - total(own[1])) >= problem.high - problem.low)
    return difference


def _one_leaf(leaves, upto, require, total):
    require(total([holds for _, _, holds in leaves]) == 1)
    below, above = defaultdict(list), defaultdict(list)
    for _, sides, holds in leaves:
        for feature, (first, last) in sides.items():
            below[feature] += [(last, holds)] if last < len(upto[feature]) else []
            above[feature] += [(first - 1, holds)] if first else []
    for feature in below:
        for cut in {cut for cut, _ in below[feature]}:
            require(total([holds for own, holds in below[feature] if own <= cut]) <= upto[feature][cut])
        for cut in {cut for cut, _ in above[feature]}:
            require(total([holds for own, holds in above[feature] if own >= cut]) + upto[feature][cut] <= 1)


def by_cp_sat(problem, limit):
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()

    def binary():
        return model.new_bool_var("")

    model.maximize(state(problem, binary, binary, model.add, cp_model.LinearExpr.sum))
    return cp_sat_verdict(model, limit)


def by_highs(problem, limit):
    highs = new_highs(limit)
    difference = state(problem, highs.addBinary, lambda: highs.addVariable(0, 1), highs.addConstr, highs.qsum)
    return highs_verdict(highs, difference)


def by_veritas(problem, limit):
    """It has one objective, so it lists pairs whose scores differ by enough, until one of them spans the band."""
    import veritas

    both, first = (veritas.AddTree(1, veritas.AddTreeType.REGR) for _ in range(2))
    for leaves in problem.trees:
        for ensemble in (both, first):
            _grow(ensemble.add_tree(), 0, leaves)
        _grow(both.add_tree(), 0, [(-weight, problem.at_second(sides)) for weight, sides in leaves])
    search, seen, deadline = veritas_search(both, problem.high - problem.low), 0, time.perf_counter() + limit
    while time.perf_counter() < deadline:
        reason = search.steps(200)
        for solution in map(
            search.get_solution, range(search.num_solutions()) if search.num_solutions() > seen else ()
        ):
            box = solution.box()
            point = [max(box[f].lo + 0.5, 0) if f in box else 0 for f in range(len(problem.pieces))]
            if (score := first.eval([point])[0, 0]) >= problem.high and score - solution.output <= problem.low:
                return "refuted"
        seen = search.num_solutions()
        if reason in (veritas.StopReason.NO_MORE_OPEN, veritas.StopReason.OUT_OF_MEMORY):
            return "proved" if reason == veritas.StopReason.NO_MORE_OPEN else "unknown"
    return "unknown"


def _grow(tree, node, leaves):
    """The tree that has these leaves."""
    if len(leaves) == 1:
        return tree.set_leaf_value(node, 0, leaves[0][0])
    in_all = set.intersection(*(set(sides) for _, sides in leaves))
    for feature, cut in sorted({(feature, sides[feature][1]) for _, sides in leaves for feature in in_all}):
        left = [leaf for leaf in leaves if leaf[1][feature][1] <= cut]
        right = [leaf for leaf in leaves if leaf[1][feature][0] > cut]
        if right and len(left) + len(right) == len(leaves):
            tree.split(node, feature, cut + 0.5)
            _grow(tree, tree.left(node), left)
            return _grow(tree, tree.right(node), right)
    raise ValueError("these boxes are no tree's leaves")
