"""The proof that a repair changes no decision beyond some boxes."""

from collections import Counter
from itertools import permutations

from msgspec.structs import replace

from verishape.claims.quantities import TooLarge
from verishape.claims.translator import Translator
from verishape.geometry import Where
from verishape.learn.enforcement.box_space import BoxSpace
from verishape.model import Expert, Model
from verishape.prove.effort import Effort
from verishape.prove.solving import solve
from verishape.prove.windows import Windows
from verishape.repairing.conditions import cut_by_all
from verishape.repairing.links import shared_cell
from verishape.repairing.requirements import Requirements


def is_confined(required: Requirements, old: Model, new: Model, regions: list[Where], seconds: float) -> bool:
    """Whether it is proved of the exact scores: by their terms being the same there, or else as `diff` proves it."""
    bound = required.bound
    old, new = (replace(m, features=bound.model.features, rounding=0.0, relative_rounding=0.0) for m in (old, new))
    beyond = [box for box in cut_by_all({}, regions, old.categories)[1] if not _are_same(old, new, box, required.boxes)]
    if not (beyond and old.classes):
        return not beyond
    translator = Translator(bound, old, new)
    try:
        queries = [
            query
            for region in (translator.region(bound.model.predicate_of(box)) for box in beyond)
            for before, after in permutations(range(len(old.classes)), 2)
            for query in translator.decisions(region, (old, before), (new, after))
        ]
        return isinstance(solve(queries, Effort(Windows(translator.space), seconds)), list)
    except TooLarge:
        return False


def _are_same(old: Model, new: Model, within: Where, boxes: BoxSpace) -> bool:
    """Whether two models have the same terms, once their boxes are cut down to one box of the domain."""
    if (outline := shared_cell(boxes, within)) is None:
        return not boxes.formulas
    whole = boxes.space.domain | outline

    def terms(expert: Expert) -> tuple[Expert, Counter[object]]:
        parts: Counter[object] = Counter()
        for box in (box for box in expert.boxes if box.weight):
            if (cell := shared_cell(boxes, box.where, within)) is not None:
                parts[box.weight, frozenset(side for side in cell.items() if side[1] != whole[side[0]])] += 1
        return replace(expert, boxes=()), parts

    # A formula takes values between the doubles, which cells do not tell apart.
    return not boxes.formulas and list(map(terms, old.experts)) == list(map(terms, new.experts))
