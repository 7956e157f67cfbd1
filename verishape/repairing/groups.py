"""An expert's boxes in groups, of which at most one box holds at any input, and the changes to those boxes' shapes.

A tree is one group, and so is each box that stands alone. If every group keeps an ordering, then their sum does.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import assert_never

import msgspec

from verishape.errors import InputError
from verishape.geometry import Condition, Value, Where
from verishape.model import Box, Model
from verishape.model.imported import NOTE as IMPORTED_NOTE
from verishape.model.terms import BoxTerm, KernelTerm, LinearTerm, TreeTerm
from verishape.repairing.conditions import ANY_VALUE, Categories, cut, cut_by_all

MOST_CHECKED = 32  # boxes of a tree. A larger one that is no tree makes the final proof fail
MOST_LEAVES = 200_000  # of a forest whose leaves are to be listed and refitted


@dataclass(frozen=True, eq=False)
class Group:
    boxes: list[Box]
    tree: int | None = None
    original: Box | None = None  # of a lone box that the model had
    outline: Where | None = None  # of a lone box: what its parts fill. Beyond that the group adds 0

    @staticmethod
    def lone(box: Box, original: Box | None) -> "Group":
        """A box without conditions is left to the intercept."""
        return Group([box] if box.where or box is original else [], None, original, box.where)

    def reads_any(self, names: frozenset[str]) -> bool:
        return any(not names.isdisjoint(box.where) for box in self.boxes)


def groups_of(model: Model, expert: int) -> list[Group]:
    groups, trees = [], dict[int, Group]()
    for term in model.terms[expert]:
        match term:
            case BoxTerm():
                boxes: Iterable[Box] = term.boxes
            case TreeTerm():
                boxes = _leaves(term, max(trees, default=-1) + 1)
            case LinearTerm():
                continue
            case KernelTerm():
                raise InputError("a model with kernels can be repaired for class properties only.")
            case _:
                assert_never(term)
        for box in boxes:
            if box.tree is None:
                groups.append(Group.lone(box, box))
            elif box.tree in trees:
                trees[box.tree].boxes.append(box)
            else:
                groups.append(trees.setdefault(box.tree, Group([box], box.tree)))
    if IMPORTED_NOTE in model.notes:
        return groups
    # In a file that was written by hand, boxes may carry a tree's number and be no tree.
    is_sound = {group: group.tree is None or _is_partition(group.boxes, model.categories) for group in groups}
    return [own for g in groups for own in ([g] if is_sound[g] else [_stray(box) for box in g.boxes])]


def _is_partition(boxes: list[Box], categories: Categories) -> bool:
    if len(boxes) > MOST_CHECKED:
        return True
    overlaps = (cut(first.where, second.where, categories)[0] is not None for first, second in combinations(boxes, 2))
    return not any(overlaps) and not cut_by_all({}, [box.where for box in boxes], categories)[1]


def _stray(box: Box) -> Group:
    return Group([Box(box.weight, box.where)], None, box, box.where)


def _leaves(term: TreeTerm, first_number: int) -> Iterator[Box]:
    if term.size > MOST_LEAVES:
        raise InputError(
            f"a forest of more than {MOST_LEAVES:,} leaves can be repaired for class properties only, and this one has "
            f"{term.size:,}. Fit fewer or smaller trees."
        )
    return (Box(leaf.weight, leaf.where, first_number + (leaf.tree or 0)) for leaf in term.leaves())


def without_features(group: Group, usual: Mapping[str, Value]) -> Group:
    """A tree takes the branches of these usual values, and a lone box loses its conditions on those features."""
    if not group.reads_any(frozenset(usual)):
        return group
    kept = [
        Box(box.weight, {name: side for name, side in box.where.items() if name not in usual}, box.tree)
        for box in group.boxes
        if group.tree is None or all(box.where.get(name, ANY_VALUE).holds(value) for name, value in usual.items())
    ]
    return Group.lone(kept[0], group.original) if group.tree is None else replace(group, boxes=kept)


def opened(group: Group, name: str, direction: int, ranks: Sequence[str] | None) -> Group:
    """A lone box without the bound at which it moves the score against the direction."""
    if group.tree is not None or not group.reads_any(frozenset([name])) or group.boxes[0].where[name].is_missing:
        return group
    box, side = group.boxes[0], group.boxes[0].where[name]
    upwards = box.weight * direction > 0
    if ranks is None:
        side = msgspec.structs.replace(side, **dict.fromkeys(("lt", "le") if upwards else ("gt", "ge")))
        is_gone = not side.bounds()
    else:
        ranks = list(ranks if upwards else reversed(ranks))
        start = next((place for place, category in enumerate(ranks) if side.holds(category)), len(ranks))
        names = tuple(dict.fromkeys([*(side.one_of or ()), *ranks[start:]]))
        side, is_gone = Condition(one_of=names, or_missing=side.or_missing), side.one_of is None
    where = {own: side if own == name else other for own, other in box.where.items() if own != name or not is_gone}
    return Group.lone(Box(box.weight, where), group.original)


def cut_by(group: Group, regions: Sequence[Where], categories: Categories) -> Group:
    """The same sum, from boxes that each lie within one of the regions or outside them all."""
    boxes = []
    for box in group.boxes:
        inside, outside = cut_by_all(box.where, regions, categories)
        boxes += [Box(box.weight, where, box.tree) for where in (*inside, *outside)]
    return replace(group, boxes=boxes)
