"""Which terms changed for which property, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from verishape.model import Model
from verishape.model.wording import counted, expert_name, printable, rule_text
from verishape.repairing.constraints import FIRST_BOX, INTERCEPT, Constraints
from verishape.repairing.groups import Group


class Change(NamedTuple):
    id: str | None  # of the property. None for a change that makes up for the others on the user's rows
    text: str


def changes_to_weights(
    model: Model,
    expert: int,
    groups: Sequence[Group],
    reshaped: Mapping[str, set[int]],
    constraints: Constraints,
    values: np.ndarray,
) -> list[Change]:
    """`reshaped` has the places of the groups that changed shape for each property. `values` are the fitted ones."""
    moved = ~np.isclose(values, constraints.values, rtol=0, atol=2.0**-59)
    owners = np.repeat(np.arange(len(groups)), [len(group.boxes) for group in groups])
    left = set(np.flatnonzero(moved[: constraints.weight_count]).tolist())
    starts = FIRST_BOX + np.searchsorted(owners, np.arange(len(groups)))

    def lines(variables: set[int], places: set[int]) -> Iterator[str]:
        moved_in = [int(owners[v - FIRST_BOX]) for v in variables if FIRST_BOX <= v < FIRST_BOX + len(owners)]
        if pruned := [place for place in places if groups[place].tree is not None]:
            yield f"took its splits out of {counted(len(pruned), 'tree')}"
        if trees := [place for place in moved_in if groups[place].tree is not None]:
            leaves = "1 leaf" if len(trees) == 1 else f"{len(trees):,} leaves"
            yield f"changed {leaves} in {counted(len(set(trees)), 'tree')}"
        for place in sorted(place for place in {*places, *moved_in} if groups[place].tree is None):
            yield _lone_box_text(model, groups[place], values[starts[place] :])
        named = {"the intercept": INTERCEPT} | {f"the weight of {name}": v for name, v in constraints.linear.items()}
        for name, variable in (entry for entry in named.items() if entry[1] in variables):
            yield printable(f"changed {name} from {constraints.values[variable]:.4g} to {values[variable]:.4g}")

    changes = []
    for id in dict.fromkeys([*reshaped, *constraints.against]):
        own = {variable for variable in constraints.against.get(id, ()) if moved[variable]}
        places = reshaped.get(id, set())
        changes += [Change(id, line) for line in lines(own, places)]
        left -= own | {int(starts[place]) for place in places if groups[place].tree is None and groups[place].boxes}
    changes += [Change(None, line) for line in lines(left, set())]
    whose = f", in {expert_name(model, expert)}" if len(model.experts) > 1 else ""
    return [Change(id, text + whose) for id, text in changes]


def _lone_box_text(model: Model, group: Group, weights: np.ndarray) -> str:
    parts = zip(group.boxes, weights.tolist(), strict=False)
    now = ", and ".join(f"{weight:+.4g} if {rule_text(model, box.where)}" for box, weight in parts if weight)
    if (old := group.original) is None:
        return f"added {now}"
    before = f"{old.weight:+.4g} if {rule_text(model, old.where)}"
    if now and [box.where for box in group.boxes] == [old.where]:
        now = f"{weights[0]:+.4g}"
    return f"changed {before} to {now}" if now else f"removed {before}"
