"""CatBoost's trees as ordinary ones.

A symmetric tree asks one question at each level, and the answers are the bits of the leaf's number. A question about a
*counter* (a statistic of the target for a category, or for a combination of categories and numeric splits) is not
worked out here. CatBoost answers it for every combination, and that table becomes a small tree within the level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, product
from typing import Any, NamedTuple

import numpy as np

from verishape.adapters.steps import MISSING
from verishape.adapters.thresholds import between, float32_cuts, up_to
from verishape.adapters.trees import Branch, Region, Split, Tree, check_leaf_count
from verishape.errors import InputError, RowsNeeded
from verishape.geometry import ValueSet
from verishape.geometry.value_sets import EVERY_VALUE
from verishape.model.validation import MAX_TERMS
from verishape.numeric.doubles import LARGEST, next_double
from verishape.numeric.short import roundest

MAX_COMBINATIONS = 200_000
HASH_FACTOR = np.uint64(0x4906BA494954CB65)  # with which CatBoost makes a counter's key from its elements
FEWER_COUNTERS = "Train it with max_ctr_complexity=1, or with a one_hot_max_size above the number of categories."


class Question(NamedTuple):
    """A split with what follows on either side: another question, or an answer."""

    split: Split
    left: "Question | int"
    right: "Question | int"


class Axis(NamedTuple):
    """A column, parted into sets of values that a counter cannot tell apart, with a cell from each."""

    column: int
    sets: list[ValueSet]
    cells: list[Any]


@dataclass(frozen=True, eq=False)
class CatBoostTrees:
    model: Any
    stored: dict[str, Any]
    categories: dict[int, list[Any]]
    names: list[str]

    def read(self) -> list[tuple[Tree, np.ndarray]]:
        """Each tree, with the weights of its nodes for each class."""
        if "trees" in self.stored:
            return [self._nested_tree(root) for root in self.stored["trees"]]
        trees, asked, leaves = [], dict[int, Question | int](), 0
        for number, tree in enumerate(self.stored["oblivious_trees"]):
            levels: list[Question | int] = []
            for level, split in enumerate(tree["splits"] or ()):
                index, is_counter = split["split_index"], split["split_type"] == "OnlineCtr"
                if index not in asked:
                    question = self._counter_question(index, number, level) if is_counter else None
                    asked[index] = Question(self._split(split), 0, 1) if question is None else question
                levels.append(asked[index])
            shape = _symmetric_tree(levels, MAX_TERMS - leaves)
            leaves += len(shape.leaf_weights)
            weights = np.array(tree["leaf_values"], float).reshape(2 ** len(levels), -1)
            trees.append((shape, weights[shape.weights.astype(int)]))
        return trees

    def _nested_tree(self, root: dict[str, Any]) -> tuple[Tree, np.ndarray]:
        nodes: list[Branch | float] = []
        pending, weights = [root], list[np.ndarray]()
        for node in pending:  # grows as it is read
            if "split" in node:
                nodes.append(Branch(self._split(node["split"]), len(pending), len(pending) + 1))
                pending += [node["left"], node["right"]]
            else:
                nodes.append(len(weights))
                weights.append(np.ravel(node["value"]))
        shape = Tree.of(nodes)
        return shape, np.array(weights, float)[shape.weights.astype(int)]

    def _split(self, split: dict[str, Any]) -> Split:
        """The left branch is that of the answer 0: at most the border, or another category."""
        if split["split_type"] == "FloatFeature":
            feature = self._info["float_features"][split["float_feature_index"]]
            is_low = feature["nan_value_treatment"] != "AsTrue"
            return Split(feature["flat_feature_index"], up_to(_cut(split["border"]), missing=is_low))
        if split["split_type"] != "OneHotFeature":
            raise InputError(
                "CatBoost's counters of categories can be imported only in symmetric trees. Train it with the default "
                "grow_policy, or with a one_hot_max_size above the number of categories."
            )
        column = self._category_column(split["cat_feature_index"])
        return Split(column, ~ValueSet.of_codes([self._code(split)], missing=False))

    def _counter_question(self, split_index: int, tree: int, level: int) -> Question | int:
        counter = next(counter for counter, end in self._counters if split_index < end)
        axes = self._axes(counter)
        shape = [len(axis.cells) for axis in axes]
        if math.prod(shape) > MAX_COMBINATIONS:
            names = [self.names[axis.column] for axis in axes]
            raise InputError(f"CatBoost counts over too many combinations of {names} to import. {FEWER_COUNTERS}")
        self._require_all_named(counter, [axis.column for axis in axes if axis.column in self.categories])
        rows = zip(*product(*(axis.cells for axis in axes)), strict=True)
        pool = pool_of(
            self.model, self.categories, {axis.column: cells for axis, cells in zip(axes, rows, strict=True)}
        )
        leaves = self.model.calc_leaf_indexes(pool, ntree_start=tree, ntree_end=tree + 1, thread_count=1)
        return _question((leaves.reshape(shape) >> level) & 1, axes)

    def _axes(self, counter: dict[str, Any]) -> list[Axis]:
        columns, borders = set(), dict[int, set[float]]()
        for element in counter["elements"]:
            if element["combination_element"] == "float_feature":
                column = self._info["float_features"][element["float_feature_index"]]["flat_feature_index"]
                borders.setdefault(column, set()).add(_cut(element["border"]))
            else:
                columns.add(self._category_column(element["cat_feature_index"]))
        axes = []
        for column in sorted(columns):
            sets = [ValueSet.of_codes([code], missing=False) for code in range(len(self.categories[column]))]
            axes.append(Axis(column, sets, self.categories[column]))
        for column, cuts in borders.items():
            ranges = list(zip([-LARGEST, *map(next_double, sorted(cuts))], [*sorted(cuts), LARGEST], strict=True))
            cells = [roundest(*ends) for ends in ranges]
            axes.append(Axis(column, [*(between(*ends) for ends in ranges), MISSING], [*cells, math.nan]))
        return axes

    def _require_all_named(self, counter: dict[str, Any], columns: Sequence[int]) -> None:
        """A category that CatBoost knows and the user does not name would pass for one that it has never seen."""
        keys = np.zeros(1, np.uint64)
        for element in counter["elements"]:
            parts = np.array([0, 1])  # the answers to a split
            if element["combination_element"] == "cat_feature_value":
                parts = np.array(self._hashes[self._category_column(element["cat_feature_index"])], np.uint32)
                parts = parts.view(np.int32)
            keys = (HASH_FACTOR * np.add.outer(keys, HASH_FACTOR * parts.astype(np.uint64))).ravel()
        table = self.stored["ctr_data"][counter["identifier"]]
        known = {int(key) for key in table["hash_map"][:: table["hash_stride"]]} - {2**64 - 1}
        if not known <= set(keys.tolist()):
            raise self._unnamed(*columns)
        for element in counter["elements"]:
            if element["combination_element"] == "cat_feature_exact_value":
                self._code(element)

    def _code(self, question: dict[str, Any]) -> int:
        """The place of the one category that a split, or an element of a counter, asks for."""
        column = self._category_column(question["cat_feature_index"])
        if question["value"] % 2**32 not in self._hashes[column]:
            raise self._unnamed(column)
        return self._hashes[column].index(question["value"] % 2**32)

    def _unnamed(self, *columns: int) -> RowsNeeded:
        names = " or ".join(repr(self.names[column]) for column in columns)
        return RowsNeeded(
            f"the model knows a category of {names} that is not among those given. Pass its training rows, with "
            "--data or data= in import_model, or list the categories just as it was passed them."
        )

    def _category_column(self, index: int) -> int:
        return self._info["categorical_features"][index]["flat_feature_index"]

    @property
    def _info(self) -> dict[str, Any]:
        return self.stored["features_info"]

    @cached_property
    def _hashes(self) -> dict[int, list[int]]:
        by_text = {entry["value"]: entry["hash"] for entry in self._info["cat_features_hash"]}
        return {
            column: [by_text[str(int(cell) if isinstance(cell, bool | np.bool_) else cell)] for cell in cells]
            for column, cells in self.categories.items()
        }

    @cached_property
    def _counters(self) -> list[tuple[dict[str, Any], int]]:
        """Each counter, with the number after its last split's. Borders and one-hot categories are numbered first."""
        start = sum(len(feature["borders"] or ()) for feature in self._info.get("float_features", ()))
        start += sum(len(feature.get("values") or ()) for feature in self._info["categorical_features"])
        ends = accumulate(len(counter["borders"]) for counter in self._info["ctrs"])
        return [(counter, start + end) for counter, end in zip(self._info["ctrs"], ends, strict=True)]


def pool_of(model: Any, categories: dict[int, list[Any]], cells: dict[int, Any]) -> Any:
    """Rows for CatBoost that go through these cells of some columns, and hold any valid one in the others."""
    import catboost

    rows = np.zeros((max(map(len, cells.values())), len(model.feature_names_)), object)
    for column, values in ({column: known[:1] for column, known in categories.items()} | cells).items():
        rows[:, column] = np.resize(np.array(values, object), len(rows))
    return catboost.Pool(rows, cat_features=list(categories), feature_names=model.feature_names_, thread_count=1)


def _cut(border: float) -> float:
    return float32_cuts(np.array([border], np.float32).astype(float), closed=True)[0]


def _question(answers: np.ndarray, axes: Sequence[Axis]) -> Question | int:
    """A table of answers as questions. Values of the first axis that have the same answers stay together."""
    if answers.min() == answers.max():
        return int(answers.flat[0])
    axis, (slices, groups) = axes[0], np.unique(answers, axis=0, return_inverse=True)

    def among(start: int, stop: int) -> Question | int:
        if stop - start == 1:
            return _question(slices[start], axes[1:])
        middle = (start + stop) // 2
        sets = [axis.sets[place] for place in np.flatnonzero(np.ravel(groups) < middle)]
        ranges = [ends for values in sets for ends in values.ranges]
        left = ValueSet.of(ranges, missing=any(values.missing for values in sets), integer=axis.sets[0].integer)
        return Question(Split(axis.column, left), among(start, middle), among(middle, stop))

    return among(0, len(slices))


def _symmetric_tree(levels: list[Question | int], room: int) -> Tree:
    """The tree that asks these questions in turn, with each leaf's number for its weight."""
    nodes: list[Branch | float] = []
    # Each node to be: its level, what is left to ask there, the bits of the leaf so far, and the inputs that reach it.
    pending: list[tuple[int, Question | int, int, Region]] = [(-1, 0, 0, {})]
    for level, question, leaf, region in pending:  # grows as it is read
        while level < len(levels):
            if isinstance(question, int):
                leaf, level = leaf | question << max(level, 0), level + 1
                question = levels[level] if level < len(levels) else 0
                continue
            column, goes_left = question.split
            here = region.get(column, EVERY_VALUE)
            to_left, to_right = here & goes_left, here - goes_left
            if to_left and to_right:
                nodes.append(Branch(question.split, len(pending), len(pending) + 1))
                for child, values in ((question.left, to_left), (question.right, to_right)):
                    pending.append((level, child, leaf, region | {column: values}))
                break
            question = question.left if to_left else question.right
        else:
            nodes.append(leaf)
        if len(pending) > 2 * room:
            check_leaf_count(MAX_TERMS + 1, FEWER_COUNTERS)
    return Tree.of(nodes)
