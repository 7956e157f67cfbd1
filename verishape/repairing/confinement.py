"""The proof that a repair changes no decision beyond some boxes. It asks the queries that `diff` asks."""

from itertools import permutations

from msgspec.structs import replace

from verishape.claims.quantities import TooLarge
from verishape.claims.translator import Translator
from verishape.geometry import Where
from verishape.model import Model
from verishape.prove.effort import Effort
from verishape.prove.solving import solve
from verishape.prove.windows import Windows
from verishape.repairing.conditions import cut_by_all
from verishape.spec import BoundSpec


def is_confined(bound: BoundSpec, old: Model, new: Model, regions: list[Where], seconds: float) -> bool:
    """Whether it is proved of the exact scores. `bound` is of a model that has all formulas which the boxes name."""
    old, new = (replace(m, features=bound.model.features, rounding=0.0, relative_rounding=0.0) for m in (old, new))
    translator = Translator(bound, old, new)
    beyond = [translator.region(bound.model.predicate_of(box)) for box in cut_by_all({}, regions, old.categories)[1]]
    try:
        queries = [
            query
            for region in beyond
            for before, after in permutations(range(len(old.classes)), 2)
            for query in translator.decisions(region, (old, before), (new, after))
        ]
        return isinstance(solve(queries, Effort(Windows(translator.space), seconds)), list)
    except TooLarge:
        return False
