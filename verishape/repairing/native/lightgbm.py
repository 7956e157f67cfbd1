"""LightGBM's text file."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np

from verishape.adapters.hints import Hints
from verishape.adapters.native import Native
from verishape.adapters.readers.lightgbm import CATEGORICAL, DEFAULT_LEFT, NAN_IS_MISSING, ZERO, read_lightgbm_file
from verishape.errors import InputError
from verishape.geometry import ValueSet
from verishape.repairing.native.trees import Format, NewSplit, Node

END = "end of trees"


class LightGBMFormat(Format):
    def __init__(self, content: bytes) -> None:
        self._content = content
        body, end, self._tail = content.decode().replace("\r\n", "\n").partition(f"\n{END}")
        self._head, *sections = body.split("\nTree=")
        self._sections = [section.partition("\n")[2].strip() for section in sections]  # without their numbers
        settings = _fields(self._head)
        if not end:
            raise InputError("this LightGBM file is too old to be written again. Load it and save it with LightGBM.")
        if "average_output" in settings:
            raise InputError("a LightGBM random forest cannot be written again: each new tree would rescale the rest.")
        self._count, self._infos = int(settings["num_tree_per_iteration"]), settings["feature_infos"].split(" ")

    def read(self, hints: Hints) -> Native:
        return read_lightgbm_file(self._content, hints)

    def covers(self, score: int, number: int) -> np.ndarray:
        fields = _fields(self._sections[number * self._count + score])
        return np.array(f"{fields.get('internal_count', '')} {fields.get('leaf_count', '')}".split() or ["1"], float)

    def is_categorical(self, column: int) -> bool:
        return not self._infos[column].startswith("[")

    def widened(self, values: ValueSet) -> ValueSet:
        return values | ZERO if values & ZERO else values

    def written(self, changed: Sequence[Mapping[int, Node]], added: Sequence[Sequence[Node]]) -> bytes:
        sections = list(self._sections)
        for score, own in enumerate(changed):
            for number, root in own.items():
                place = number * self._count + score
                sections[place] = _section(root, _fields(sections[place]))
        for number in range(max(map(len, added))):  # the classes' trees take turns
            sections += [_section(roots[number] if number < len(roots) else Node(1.0, 0.0), {}) for roots in added]
        texts = [f"Tree={number}\n{section}\n\n\n" for number, section in enumerate(sections)]
        head = re.sub(r"(?m)^tree_sizes=.*\n", "", self._head).rstrip("\n")
        sizes = " ".join(str(len(text)) for text in texts)
        return f"{head}\ntree_sizes={sizes}\n\n{''.join(texts)}{END}{self._tail}".encode()


def _fields(section: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in section.split("\n"))


def _section(root: Node, old_fields: dict[str, str]) -> str:
    old, nodes = {key: text.split() for key, text in old_fields.items()}, root.breadth_first()
    old_sets = [old["cat_threshold"][int(a) : int(b)] for a, b in pairwise(old.get("cat_boundaries", []))]
    branches, leaves = [node for node in nodes if node.children], [node for node in nodes if not node.children]
    numbers = {node: n for n, node in enumerate(branches)} | {node: ~n for n, node in enumerate(leaves)}
    counts: dict[Node, int] = {}
    for node in reversed(nodes):
        counts[node] = sum(counts[child] for child in node.children) or max(1, round(node.cover))
    splits, sets = list[Sequence[object]](), list[Sequence[object]]()
    for node in branches:
        split: list[object]
        if isinstance(node.split, NewSplit):
            column, cut, missing_left, codes = node.split
            words = None if codes is None else _bit_words(codes)
            split = [column, 0, cut, NAN_IS_MISSING | (CATEGORICAL if words else DEFAULT_LEFT * missing_left)]
        else:
            own = [old[key][node.split or 0] for key in ("split_feature", "split_gain", "threshold", "decision_type")]
            words, split = old_sets[int(own[2])] if int(own[3]) & CATEGORICAL else None, list(own)
        if words:
            split[2] = len(sets)
            sets.append(words)
        splits.append([*split, *(numbers[child] for child in node.children)])
    keys = ("split_feature", "split_gain", "threshold", "decision_type", "left_child", "right_child")
    fields: dict[str, Sequence[object]] = {"num_leaves": [len(leaves)], "num_cat": [len(sets)]}
    fields |= {key: [split[place] for split in splits] for place, key in enumerate(keys)}
    weight_of_a_row = float(old["internal_weight"][0]) / root.cover if old.get("internal_weight") else 1.0
    for kind, own_nodes in (("leaf", leaves), ("internal", branches)):
        fields[f"{kind}_value"] = [node.weight for node in own_nodes]
        fields[f"{kind}_weight"] = [f"{node.cover * weight_of_a_row:.6g}" for node in own_nodes]
        fields[f"{kind}_count"] = [counts[node] for node in own_nodes]
    if sets:
        fields["cat_boundaries"] = [0, *accumulate(map(len, sets))]
        fields["cat_threshold"] = [word for words in sets for word in words]
    fields |= {"is_linear": [0], "shrinkage": old.get("shrinkage", [1])}
    return "\n".join(f"{key}={' '.join(map(str, values))}" for key, values in fields.items())


def _bit_words(codes: Sequence[int]) -> list[str]:
    bits = sum(1 << code for code in codes)
    return [str(bits >> start & 0xFFFFFFFF) for start in range(0, bits.bit_length(), 32)]
