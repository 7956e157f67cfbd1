"""Other tools on the question: can a sum of boxes reach a target?

Each feature is cut at its thresholds, so that every tool works on small whole numbers and none is misled by rounding.
Each tool is imported where it is used, so that its process loads no other.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

VERITAS_MEMORY = 4 * 2**30


@dataclass
class Problem:
    pieces: list  # how many each feature has
    boxes: list  # of (weight, {feature: (first piece, last piece)})
    target: int

    @classmethod
    def of(cls, model, claim):
        """A `score` property with one bound and no region, on one expert with numeric boxes."""
        (expert,), prop = model.experts, claim.prop
        sign, limit = (1, prop.max) if prop.min is None else (-1, prop.min)
        pieces, in_each = in_pieces(model)
        scale = max(Fraction(box.weight).denominator for box in expert.boxes)
        boxes = [(int(sign * box.weight * scale), sides) for box, sides in zip(expert.boxes, in_each, strict=True)]
        target = math.floor(sign * (Fraction(limit) - Fraction(expert.intercept)) * scale) + 1
        return cls(pieces, boxes, target)


def in_pieces(model):
    """How many pieces each feature has, and each box as the first and last piece of its features."""
    (expert,), cuts = model.experts, [{1e308} for _ in model.features]
    ranges = [{model.column(name): side.closed_range() for name, side in box.where.items()} for box in expert.boxes]
    for feature, (low, high) in (side for sides in ranges for side in sides.items()):
        cuts[feature] |= {end for end in (math.nextafter(low, -math.inf), high) if abs(end) < 1e308}
    cuts = [sorted(ends) for ends in cuts]
    boxes = [
        {f: tuple(bisect_left(cuts[f], min(end, 1e308)) for end in ends) for f, ends in sides.items()}
        for sides in ranges
    ]
    return [len(ends) for ends in cuts], boxes


def by_z3(problem, limit):
    """As most people would write it: a number for each feature, and a sum of conditionals."""
    import z3

    values, solver = [z3.Real(f"x{index}") for index in range(len(problem.pieces))], z3.Solver()
    inside = [
        z3.And([z3.And(values[f] >= a, values[f] < b + 1) for f, (a, b) in sides.items()]) for _, sides in problem.boxes
    ]
    solver.add([z3.And(value >= 0, value < count) for value, count in zip(values, problem.pieces, strict=True)])
    solver.add(
        z3.Sum([z3.If(holds, z3.RealVal(w), 0) for holds, (w, _) in zip(inside, problem.boxes, strict=True)])
        >= problem.target
    )
    solver.set("timeout", int(limit * 1000))
    return {"sat": "refuted", "unsat": "proved"}.get(str(solver.check()), "unknown")


def by_cp_sat(problem, limit):
    """With the objective stated as well as the target, and with all cores."""
    from ortools.sat.python import cp_model

    model = cp_model.CpModel()
    upto = [[model.new_bool_var("") for _ in range(count - 1)] for count in problem.pieces]
    for lower, higher in (pair for chain in upto for pair in pairwise(chain)):
        model.add_implication(lower, higher)
    total = []
    for weight, sides in problem.boxes:
        literals = [~upto[f][a - 1] for f, (a, _) in sides.items() if a]
        literals += [upto[f][b] for f, (_, b) in sides.items() if b < len(upto[f])]
        holds = model.new_bool_var("")
        if weight > 0:
            model.add_bool_and(literals).only_enforce_if(holds)
        else:
            model.add_bool_or([holds, *(~literal for literal in literals)])
        total.append(weight * holds)
    model.add(sum(total) >= problem.target)
    model.maximize(sum(total))
    return cp_sat_verdict(model, limit)


def cp_sat_verdict(model, limit):
    """The first solution ends the search."""
    from ortools.sat.python import cp_model

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds, solver.parameters.stop_after_first_solution = limit, True
    return {cp_model.OPTIMAL: "refuted", cp_model.FEASIBLE: "refuted", cp_model.INFEASIBLE: "proved"}.get(
        solver.solve(model), "unknown"
    )


def new_highs(limit):
    """A HiGHS that stops at the first solution."""
    import highspy

    highs = highspy.Highs()
    for option, value in (("output_flag", False), ("time_limit", float(limit)), ("mip_max_improving_sols", 1)):
        highs.setOptionValue(option, value)
    return highs


def by_highs(problem, limit):
    """The tight formulation, with one row for a side with two ends."""
    highs = new_highs(limit)
    upto = [[0, *(highs.addBinary() for _ in range(count - 1)), 1] for count in problem.pieces]
    for lower, higher in (pair for chain in upto for pair in pairwise(chain[1:-1])):
        highs.addConstr(lower <= higher)
    total = []
    for weight, sides in problem.boxes:
        holds, inside = highs.addVariable(0, 1), [upto[f][b + 1] - upto[f][a] for f, (a, b) in sides.items()]
        for row in [holds <= side for side in inside] if weight > 0 else [holds >= sum(inside) - len(inside) + 1]:
            highs.addConstr(row)
        total.append(weight * holds)
    highs.addConstr(highs.qsum(total) >= problem.target - 0.5)
    return highs_verdict(highs, highs.qsum(total))


def highs_verdict(highs, objective):
    import highspy

    highs.maximize(objective)
    if highs.getInfo().primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
        return "refuted"
    return "proved" if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible else "unknown"


def by_veritas(problem, limit):
    """A tree for each box."""
    import veritas

    trees = veritas.AddTree(1, veritas.AddTreeType.REGR)
    for weight, sides in problem.boxes:
        tree = trees.add_tree()
        node = tree.root()
        for feature, (first, last) in sides.items():
            if first:
                tree.split(node, feature, first - 0.5)
                node = tree.right(node)
            if last < problem.pieces[feature] - 1:
                tree.split(node, feature, last + 0.5)
                node = tree.left(node)
        tree.set_leaf_value(node, 0, weight)
    return veritas_reaches(trees, problem.target - 0.5, limit)


def veritas_search(trees, target, box=(), **options):
    """States that cannot reach the target are dropped."""
    import veritas

    config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    config.ignore_state_when_worse_than, config.max_memory, config.stop_when_optimal = target, VERITAS_MEMORY, False
    for name, value in options.items():
        setattr(config, name, value)
    return config.get_search(trees, list(box)) if box else config.get_search(trees)


def veritas_reaches(trees, target, limit, box=()):
    """The first solution ends the search."""
    import veritas

    stops = {"stop_when_num_solutions_exceeds": 1, "stop_when_atleast_bound_better_than": target}
    search = veritas_search(trees, target, box, stop_when_optimal=True, **stops)
    reason = search.step_for(limit, 50)
    if search.num_solutions() and search.get_solution(0).output >= target:
        return "refuted"
    return "proved" if reason in (veritas.StopReason.NO_MORE_OPEN, veritas.StopReason.OPTIMAL) else "unknown"
