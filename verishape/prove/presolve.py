"""A first look for a counterexample, for models so large that preparing a search could use up the time."""

from verishape.claims.translator import Translator
from verishape.geometry import Cell, Span
from verishape.prove.falsifier import Falsifier
from verishape.prove.outcomes import Found
from verishape.prove.windows import Windows
from verishape.spec.kinds import UniversalClaim
from verishape.spec.replay import refutes

MANY_BOXES = 30_000
NEARBY = 0.02  # of a variable's window: how far the failing region of a pair may be grown


def falsified_at_once(translator: Translator, claim: UniversalClaim, windows: Windows) -> Found | None:
    """An answer to a query for certain violations. That of a pair is about its surroundings alone."""
    if translator.model.size <= MANY_BOXES:
        return None
    for index, query in enumerate(translator.violations(claim, certain=True)):
        if not (root := query.narrowed(query.root)):
            continue
        for cell in Falsifier(query, windows, 0).candidates([root]):
            if query.completed(cell) and refutes(translator.bound, claim, query.points(cell)):
                around = _around(cell, root, windows) if claim.varied else None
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
