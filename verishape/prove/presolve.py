"""A first look for a counterexample, where preparing a search would take far longer than scoring a few points."""

from verishape.claims.translator import Translator
from verishape.geometry import Cell, Span
from verishape.model.terms import TreeTerm
from verishape.prove.falsifier import FEWEST_POINTS, GENERATIONS, POINTS, Falsifier
from verishape.prove.outcomes import Found
from verishape.prove.windows import Windows
from verishape.spec.kinds import UniversalClaim
from verishape.spec.replay import refutes

MANY_BOXES = 30_000  # beyond so many, every claim gets a thorough look
MANY_FOR_PAIRS = 1000  # beyond so many, a claim on pairs gets a brief one
FEW_GENERATIONS = 2  # of the brief look
NEARBY = 0.02  # of a variable's window: how far the failing region may be grown, if it must be prepared anew


def falsified_at_once(translator: Translator, claim: UniversalClaim, windows: Windows) -> Found | None:
    """An answer to a query for certain violations, which may be about the answer's surroundings alone."""
    terms = [term for terms in translator.model.terms for term in terms]
    size, has_forest = sum(term.size for term in terms if term.is_stepwise), TreeTerm in map(type, terms)
    if has_forest or size > MANY_BOXES:
        generations, points = GENERATIONS, POINTS
    elif claim.varied and size > MANY_FOR_PAIRS:
        generations, points = FEW_GENERATIONS, FEWEST_POINTS
    else:
        return None
    for index, query in enumerate(translator.violations(claim, certain=True)):
        if not (root := query.narrowed(query.root)):
            continue
        for cell in Falsifier(query, windows, 0, points).candidates([root], generations):
            if query.completed(cell) and refutes(translator.bound, claim, query.points(cell)):
                around = _around(cell, root, windows) if claim.varied or has_forest else None
                nearby = translator.violations(claim, certain=True, within=around)[index]
                if nearby.answered_by(cell):
                    return Found(nearby, cell)
    return None


def _around(point: Cell, root: Cell, windows: Windows) -> Cell:
    def widened(name: str, span: Span) -> Span:
        if not span.has_values or span.codes is not None:
            return span
        low, high = windows.window(name)
        return root[name].clipped(span.low - NEARBY * (high - low), span.high + NEARBY * (high - low), False)

    return {name: widened(name, span) for name, span in point.items()}
