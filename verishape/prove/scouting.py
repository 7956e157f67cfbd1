"""A first look for a counterexample, for models so large that preparing a search could use up the time."""

from verishape.claims.translator import Translator
from verishape.geometry import Cell, Span
from verishape.prove.outcomes import Found
from verishape.prove.picks import Picker
from verishape.prove.swarm import Swarm
from verishape.spec import Claim
from verishape.spec.replay import refutes

MANY_BOXES = 30_000
NEARBY = 0.02  # of a variable's window: how far the failing region of a pair may be grown


def scouted(translator: Translator, claim: Claim, picker: Picker) -> Found | None:
    """An answer to a query for certain violations. That of a pair is about its surroundings alone."""
    if sum(len(expert.boxes) for expert in translator.model.experts) <= MANY_BOXES:
        return None
    for index, query in enumerate(translator.violations(claim, certain=True)):
        if not (root := query.narrowed(query.root)):
            continue
        for cell in Swarm(query, picker, 0).candidates([root]):
            if query.narrowed(cell) and refutes(translator.bound, claim, query.points(cell)):
                around = _around(cell, root, picker) if claim.varied else None
                nearby = translator.violations(claim, certain=True, within=around)[index]
                if nearby.answered_by(cell):
                    return Found(nearby, cell)
    return None


def _around(point: Cell, root: Cell, picker: Picker) -> Cell:
    def widened(name: str, span: Span) -> Span:
        if not span.has_values or span.codes is not None:
            return span
        low, high = picker.window(name)
        return root[name].clipped(span.low - NEARBY * (high - low), span.high + NEARBY * (high - low), False)

    return {name: widened(name, span) for name, span in point.items()}
