"""Other methods on `class` and `monotone` properties of Gaussian experts, in regions that are boxes."""

import multiprocessing
import time
from dataclasses import dataclass

import numpy as np

BATCH = 256


@dataclass
class Problem:
    """Is there a point in the box at which one of `firing` is at least 0, and all of `quiet` are below 0?

    An expert comes with the columns that it reads. A pair has one more column, for the larger value of its feature.
    """

    low: np.ndarray
    high: np.ndarray
    firing: list
    quiet: list
    order: tuple | None

    @classmethod
    def of(cls, model, claim):
        from verishape.expressions.predicates import conjuncts

        low, high = np.full(len(model.features), -np.inf), np.full(len(model.features), np.inf)
        for part in conjuncts(claim.region):
            column, (start, end) = model.column(part.feature), part.condition.closed_range()
            low[column], high[column] = max(low[column], start), min(high[column], end)
        experts = [(expert, [model.column(name) for name in expert.kernels.inputs]) for expert in model.experts]
        if claim.prop.kind == "class":
            return cls(low, high, *(([], experts) if model.class_index(claim.prop.predict) else (experts, [])), None)
        column, twin = model.column(claim.prop.feature), len(low)
        moved = [(expert, [twin if read == column else read for read in columns]) for expert, columns in experts]
        firing, quiet = (experts, moved) if claim.toward else (moved, experts)
        return cls(np.append(low, low[column]), np.append(high, high[column]), firing, quiet, (column, twin))


def by_intervals(problem, limit):
    """Bounds term by term on batches of cells, halving the widest side. Rounding errors are ignored."""
    deadline, scales = time.perf_counter() + limit, np.zeros(len(problem.low))
    for expert, columns in problem.firing + problem.quiet:
        scales[columns] = np.sqrt(expert.kernels.gamma)
    stack = np.array([[problem.low, problem.high]])
    while len(stack) and time.perf_counter() < deadline:
        cells, stack = stack[-BATCH:], stack[:-BATCH]
        cells = cells[_possible(problem, cells[:, 0], cells[:, 1])]
        middles = cells.mean(axis=1)
        if _possible(problem, middles, middles).any():
            return "refuted"
        rows, axes = np.arange(len(cells)), ((cells[:, 1] - cells[:, 0]) * scales).argmax(axis=1)
        lower, upper = cells.copy(), cells.copy()
        lower[rows, 1, axes] = upper[rows, 0, axes] = middles[rows, axes]
        stack = np.concatenate([stack, lower, upper])
    return "unknown" if len(stack) else "proved"


def _possible(problem, low, high):
    def bound(expert, columns, sign):
        kernels = expert.kernels
        below, above = (ends[:, None, columns] - np.array(kernels.centers) for ends in (low, high))
        nearest, farthest = np.maximum(np.maximum(below, -above), 0), np.maximum(above, -below)
        offsets = np.where(sign * np.array(kernels.weights)[:, None] > 0, nearest, farthest)
        return expert.intercept + np.exp(-np.square(offsets) @ kernels.gamma) @ kernels.weights

    possible = np.all([bound(*expert, -1) < 0 for expert in problem.quiet], axis=0)
    possible = possible & (np.any([bound(*expert, 1) >= 0 for expert in problem.firing], axis=0) | (not problem.firing))
    return possible & (low[:, problem.order[0]] < high[:, problem.order[1]]) if problem.order else possible


def by_cvc5(problem, limit):
    """The formula itself, with cvc5's own exponential. It runs in a process of its own, as it may overrun."""
    from verishape.prove.smt.encoding import numeral

    def score(expert, columns):
        terms = []
        for center, weight in zip(expert.kernels.centers, expert.kernels.weights, strict=True):
            offsets = (f"(- x{column} {numeral(c)})" for column, c in zip(columns, center, strict=True))
            squares = (f"(* {numeral(-g)} {d} {d})" for g, d in zip(expert.kernels.gamma, offsets, strict=True))
            terms.append(f"(* {numeral(weight)} (exp (+ 0.0 {' '.join(squares)})))")
        return f"(+ {numeral(expert.intercept)} {' '.join(terms)})"

    lines = ["(set-logic QF_NRAT)"]
    for column, (low, high) in enumerate(zip(problem.low, problem.high, strict=True)):
        lines += [f"(declare-const x{column} Real)", f"(assert (<= {numeral(low)} x{column} {numeral(high)}))"]
    lines += [f"(assert (< {score(*expert)} 0.0))" for expert in problem.quiet]
    lines += [f"(assert (< x{problem.order[0]} x{problem.order[1]}))"] if problem.order else []
    if problem.firing:
        lines.append(f"(assert (or false {' '.join(f'(>= {score(*expert)} 0.0)' for expert in problem.firing)}))")
    with multiprocessing.Pool(1) as pool:
        try:
            return pool.apply_async(_run_cvc5, ["\n".join(lines)]).get(limit)
        except multiprocessing.TimeoutError:
            return "unknown"


def _run_cvc5(text):
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "query")
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    result = solver.checkSat()
    return "refuted" if result.isSat() else "proved" if result.isUnsat() else "unknown"
