"""XGBoost's model file, as JSON or in its binary form."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.native import Native
from verishape.adapters.readers.xgboost import read_xgboost_file
from verishape.adapters.readers.xgboost_categories import right_categories
from verishape.adapters.thresholds import float32_cuts
from verishape.geometry import ValueSet
from verishape.numeric.doubles import next_double
from verishape.repairing.native.trees import Format, NewSplit, Node

NO_PARENT = 2**31 - 1


class XGBoostFormat(Format):
    def __init__(self, content: bytes, trees_a_score: int, marker: float | None, *, binary: bool) -> None:
        self._binary, self._marker = binary, marker
        self._document = json.loads(_converted(content, "json").decode(errors="replace"))
        learner = self._document["learner"]
        self._outer = learner["gradient_booster"]
        self._stored = stored = self._outer.get("gbtree", self._outer)["model"]
        self._parallel = int(stored["gbtree_model_param"]["num_parallel_tree"])
        del stored["iteration_indptr"][trees_a_score // self._parallel + 1 :]
        for entries in (stored["trees"], stored["tree_info"], self._outer.get("weight_drop", [])):
            del entries[stored["iteration_indptr"][-1] :]
        stored["gbtree_model_param"]["num_trees"] = str(len(stored["trees"]))
        for name in ("best_iteration", "best_score", "best_ntree_limit"):  # or the new trees would be left out
            learner["attributes"].pop(name, None)
        owners = stored["tree_info"]
        self._places = [[n for n, own in enumerate(owners) if own == score] for score in sorted(set(owners))]

    def read(self, hints: Hints) -> Native:
        return read_xgboost_file(json.dumps(self._document).encode(), replace(hints, missing_value=self._marker))

    def covers(self, score: int, number: int) -> np.ndarray:
        return np.array(self._stored["trees"][self._places[score][number]]["sum_hessian"], float)

    def is_categorical(self, column: int) -> bool:
        return self._document["learner"]["feature_types"][column : column + 1] == ["c"]

    def widened(self, values: ValueSet) -> ValueSet:
        with np.errstate(over="ignore"):
            lows, highs = values.ends.astype(np.float32).astype(float).T
        ends = zip(map(next_double, float32_cuts(lows, closed=False)), float32_cuts(highs, closed=True), strict=True)
        has_marker = self._marker is not None and values.mask(np.array([self._marker]))[0]
        return ValueSet.of(ends, missing=values.missing or bool(has_marker))

    def written(self, changed: Sequence[Mapping[int, Node]], added: Sequence[Sequence[Node]]) -> bytes:
        stored, trees = self._stored, list(self._stored["trees"])
        owners, ends = list(stored["tree_info"]), list(stored["iteration_indptr"])
        scales = list(self._outer.get("weight_drop", [1.0] * len(trees)))  # by which DART multiplies each tree
        for score, own in enumerate(changed):
            for number, root in own.items():
                place = self._places[score][number]
                trees[place] = _tree(root, trees[place], place, scales[place])
        for start in range(0, max(map(len, added)), self._parallel):  # each round has as many trees for every class
            for score, roots in enumerate(added):
                for number in range(start, start + self._parallel):
                    trees.append(_tree(roots[number] if number < len(roots) else Node(1.0, 0.0), trees[0], len(trees)))
                    owners.append(score)
                    scales.append(1.0)
            ends.append(len(trees))
        document = json.loads(json.dumps(self._document))
        outer = document["learner"]["gradient_booster"]
        outer |= {"weight_drop": scales} if "weight_drop" in outer else {}
        stored = outer.get("gbtree", outer)["model"]
        stored |= {"trees": trees, "tree_info": owners, "iteration_indptr": ends}
        stored["gbtree_model_param"]["num_trees"] = str(len(trees))
        return _converted(json.dumps(document).encode(), "ubj" if self._binary else "json")


def _converted(content: bytes, format: str) -> bytes:
    import xgboost

    return bytes(xgboost.Booster(model_file=bytearray(content.lstrip())).save_raw(format))


def _tree(root: Node, old: dict[str, Any], id: int, scale: float = 1.0) -> dict[str, Any]:
    """In breadth-first order, as XGBoost takes a right child to follow the left one."""
    count, old_categories, categories = len(root.breadth_first()), right_categories(old), dict[int, Sequence[int]]()
    tree: dict[str, Any] = {key: [0] * count for key in ("split_indices", "split_type", "default_left")}
    tree |= {"left_children": [-1] * count, "right_children": [-1] * count, "parents": [NO_PARENT] * count}
    tree |= {key: [0.0] * count for key in ("loss_changes", "base_weights", "split_conditions", "sum_hessian")}
    nodes = [root]
    for place, node in enumerate(nodes):
        split, children, tree["sum_hessian"][place] = node.split, node.children, node.cover
        tree["base_weights"][place] = tree["split_conditions"][place] = node.weight / scale
        if isinstance(split, NewSplit):
            tree["split_indices"][place] = split.column
            tree["default_left"][place] = int(split.missing_left or split.codes is not None)
            tree["split_conditions"][place] = _threshold(split.cut) if split.codes is None else 0.0
            if split.codes is not None:  # XGBoost lists the categories that go right
                tree["split_type"][place], categories[place], children = 1, split.codes, children[::-1]
        elif split is not None:
            for key in ("split_indices", "split_type", "default_left", "split_conditions", "loss_changes"):
                tree[key][place] = old[key][split]
            categories |= {place: old_categories[split]} if split in old_categories else {}
        for key, child in zip(("left_children", "right_children"), children, strict=False):
            tree[key][place], tree["parents"][len(nodes)] = len(nodes), place
            nodes.append(child)
    sizes = [len(codes) for codes in categories.values()]
    return tree | {
        "id": id,
        "categories": [code for codes in categories.values() for code in codes],
        "categories_nodes": list(categories),
        "categories_segments": [0, *accumulate(sizes)][:-1],
        "categories_sizes": sizes,
        "tree_param": old["tree_param"] | {"num_deleted": "0", "num_nodes": str(count)},
    }


def _threshold(cut: float) -> float:
    """The least float32 that goes right."""
    with np.errstate(over="ignore"):
        return cut if cut == -math.inf else float(np.float32(next_double(cut)))
