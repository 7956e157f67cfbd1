"""Code that adds up the weights of boxes as whole numbers, which is exact.

Every weight is a multiple of some power of two, the *unit*. If the sums fit in 32 or 64 bits, each expert has one of
them. Otherwise each weight is cut into digits, and each digit has a sum, or *column*, of its own.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from verishape.exporting.c.conditions import Conditions, Test, joined, negated
from verishape.exporting.c.shapes import Fork, Leaf, Node, Shape, leaves_of
from verishape.exporting.c.text import Lines, block, comment, function, indented, loop, table
from verishape.exporting.target import Target
from verishape.geometry import ValueSet
from verishape.model.training_notes import requirements_served
from verishape.model.wording import expert_name, rule_text
from verishape.numeric.short import number_text
from verishape.spec.readable import readable_box

Addends = dict[int, int]  # by column


class Column(NamedTuple):
    expert: int
    shift: int  # its digit stands for the unit times 2**shift
    start: int = 0


@dataclass
class Layout:
    """How weights become whole numbers."""

    bits: int  # of each sum
    unit_bits: int  # the unit is 2**-unit_bits
    columns: list[Column]
    digit_bits: int | None = None  # None if an expert's one column is its whole score

    def __post_init__(self) -> None:
        self._places = {column[:2]: place for place, column in enumerate(self.columns)}

    def addends(self, shape: Shape) -> Addends:
        return {
            self._places[expert, shift]: digit
            for expert, whole in _in_units(shape, self.unit_bits).items()
            for shift, digit in _digits(whole, self.digit_bits).items()
        }


def whole_scores(target: Target, shapes: list[Shape], trees: list[Node]) -> Layout | None:
    """A layout in which each expert's sum is its score less the cut-off, if 64 bits are enough for that."""
    model, for_weights = target.model, _unit_bits(shapes, trees)
    starts = [Fraction(expert.intercept) - Fraction(model.cutoff) for expert in model.experts]
    for_all = max([for_weights, *(start.denominator.bit_length() - 1 for start in starts)])
    # A score that is only ever compared with zero may start from a rounded intercept.
    units = [for_all, for_weights] if model.rule.name == "priority" else [for_all]
    rounded = math.ceil if model.strict else math.floor
    reach = _reach([*([Leaf(shape, {})] for shape in shapes), *trees], for_weights)
    for bits in (32, 64):
        for unit_bits in units:
            columns = [Column(expert, 0, rounded(start * 2**unit_bits)) for expert, start in enumerate(starts)]
            sizes = (abs(column.start) + (reach.get(column.expert, 0) << unit_bits - for_weights) for column in columns)
            if max(sizes, default=0) < 2 ** (bits - 1):
                return Layout(bits, unit_bits, columns)
    return None


def digit_sums(shapes: list[Shape], trees: list[Node]) -> Layout:
    """A layout of 32-bit sums, for an exact number to gather."""
    unit_bits = _unit_bits(shapes, trees)
    digit_bits = 31 - (len(shapes) + sum(map(_most_addends, trees))).bit_length()
    columns = {
        Column(expert, shift)
        for shape in _every_shape(shapes, trees)
        for expert, whole in _in_units(shape, unit_bits).items()
        for shift in _digits(whole, digit_bits)
    }
    return Layout(32, unit_bits, sorted(columns), digit_bits)


class SumCode:
    def __init__(self, target: Target, conditions: Conditions, layout: Layout) -> None:
        self._target, self._conditions, self._layout = target, conditions, layout
        self._type = f"int{layout.bits}_t"
        self._key_type = "int32_t" if target.input_type == "float" else "int64_t"
        self._tables: dict[tuple[int, ...], dict[tuple[int, ...], int]] = {}  # the rows for each set of columns
        self._trees: Lines = []

    def statements(self, shapes: list[Shape], trees: list[Node]) -> Lines:
        """Statements that declare `sums` and work them out."""
        if not (columns := self._layout.columns):
            return []
        lines = [f"{self._type} sums[{len(columns)}];"]
        lines += [f"sums[{place}] = {column.start};" for place, column in enumerate(columns)]
        for shape in shapes:
            lines += self._shape(shape)
        calls = [call for number, tree in enumerate(trees, 1) for call in self._tree(number, tree)]
        return [*lines, "", *self._keys(), *calls] if calls else lines

    def definitions(self) -> Lines:
        """The tables and functions that those statements need."""
        lines: Lines = []
        for number, (columns, rows) in enumerate(self._tables.items(), 1):
            name = f"model_leaves_{number}"
            lines += table("What the leaves add.", self._type, name, [list(map(str, row)) for row in rows])
            body = [f"sums[{column}] += {name}[leaf][{place}];" for place, column in enumerate(columns)]
            lines += function("", f"static void model_add_leaf_{number}({self._type} sums[], int32_t leaf)", body)
        return lines + self._trees

    def _shape(self, shape: Shape) -> Lines:
        model, additions = self._target.model, _additions(self._layout.addends(shape))
        test = self._conditions.predicate(model.predicate_of(shape.where)) if additions else False
        return ["", *comment(self._words(shape)), *guarded(test, additions)] if test else []

    def _words(self, shape: Shape) -> str:
        """The shape as a rule, with the requirements that it was placed for."""
        model, bound, amounts = self._target.model, self._target.bound, []
        for expert, weights in shape.weights.items():
            whose = f" to {expert_name(model, expert)}" if len(model.experts) > 1 else ""
            amounts.append(" and ".join(map(number_text, weights)) + whose)
        rule = rule_text(model, readable_box(bound, shape.where) if bound else shape.where, self._target.units)
        served = requirements_served(model, shape.where)
        return f"Add {', '.join(amounts)} if {rule}" + (f". For {', '.join(served)}." if served else "")

    def _keys(self) -> Lines:
        count, filling = len(self._target.model.features), ["keys[i] = model_key(inputs[i]);"]
        if any(values.missing for values in self._target.allowed.values()):
            count, filling = 2 * count, [*filling, "keys[MODEL_FEATURES + i] = model_low_key(inputs[i]);"]
        return [f"{self._key_type} keys[{count}];", *loop("MODEL_FEATURES", filling)]

    def _tree(self, number: int, tree: Node) -> Lines:
        """The call of a tree's function, unless the tree adds nothing. It returns what it adds, if to one column."""
        addends = {id(leaf.shape): self._layout.addends(leaf.shape) for leaf in leaves_of(tree)}
        columns = tuple(sorted({column for own in addends.values() for column in own}))
        if len(columns) == 1:
            actions = {key: [_addition("total", digit) for digit in own.values()] for key, own in addends.items()}
        elif self._layout.bits == 32 and all(len(own) <= 1 for own in addends.values()):
            actions = {key: _additions(own) for key, own in addends.items()}
        else:
            actions = {key: self._from_table(columns, own) if own else [] for key, own in addends.items()}
        if not (body := self._node(tree, {}, actions)):
            return []
        name, keys = f"model_tree_{number}", f"const {self._key_type} keys[]"
        if len(columns) == 1:
            body = [f"{self._type} total = 0;", *body, "return total;"]
            self._trees += function("", f"MODEL_NOT_INLINE static {self._type} {name}({keys})", body)
            return [f"sums[{columns[0]}] += {name}(keys);"]
        self._trees += function("", f"MODEL_NOT_INLINE static void {name}({keys}, {self._type} sums[])", body)
        return [f"{name}(keys, sums);"]

    def _from_table(self, columns: tuple[int, ...], addends: Addends) -> Lines:
        rows = self._tables.setdefault(columns, {})
        row = rows.setdefault(tuple(addends.get(column, 0) for column in columns), len(rows))
        return [f"model_add_leaf_{list(self._tables).index(columns) + 1}(sums, {row});"]

    def _node(self, node: Node, region: dict[str, ValueSet], actions: dict[int, Lines]) -> Lines:
        """The statements for the inputs in `region`, which holds the values that are left of each feature."""
        allowed, among = self._target.allowed, self._conditions.among_by_key
        if not isinstance(node, Fork):
            lines: Lines = []
            for leaf in node:
                tests = (among(name, values, region.get(name, allowed[name])) for name, values in leaf.values.items())
                lines += guarded(joined("&&", tests), actions[id(leaf.shape)])
            return lines
        possible = region.get(node.feature, allowed[node.feature])
        test = among(node.feature, node.goes_left, possible)
        left = self._node(node.left, region | {node.feature: node.goes_left}, actions)
        right = self._node(node.right, region | {node.feature: possible - node.goes_left}, actions)
        if left and right:
            return [*guarded(test, left)[:-1], "} else {", *indented(right), "}"]
        return guarded(test, left) + guarded(negated(test), right)


def guarded(test: Test, body: Lines) -> Lines:
    """Statements that are run only if a test holds."""
    if isinstance(test, bool) or not body:
        return body if test else []
    return block(f"if ({test})", body)


def _additions(addends: Addends) -> Lines:
    return [_addition(f"sums[{column}]", digit) for column, digit in sorted(addends.items())]


def _addition(variable: str, digit: int) -> str:
    return f"{variable} {'-' if digit < 0 else '+'}= {abs(digit)};"


def _every_shape(shapes: list[Shape], trees: list[Node]) -> list[Shape]:
    return shapes + [leaf.shape for tree in trees for leaf in leaves_of(tree)]


def _unit_bits(shapes: list[Shape], trees: list[Node]) -> int:
    weights = (weight for shape in _every_shape(shapes, trees) for own in shape.weights.values() for weight in own)
    return max((weight.as_integer_ratio()[1] for weight in weights), default=1).bit_length() - 1


def _in_units(shape: Shape, unit_bits: int) -> dict[int, int]:
    """The shape's weight for each expert."""

    def whole(weight: float) -> int:
        numerator, denominator = weight.as_integer_ratio()
        return (numerator << unit_bits) // denominator

    return {expert: sum(map(whole, weights)) for expert, weights in shape.weights.items()}


def _digits(whole: int, digit_bits: int | None) -> dict[int, int]:
    """The digits that are not zero, by their shifts. Each has the number's sign."""
    if digit_bits is None:
        return {0: whole} if whole else {}
    size, sign = abs(whole), -1 if whole < 0 else 1
    digits = {shift: (size >> shift) % 2**digit_bits for shift in range(0, size.bit_length(), digit_bits)}
    return {shift: sign * digit for shift, digit in digits.items() if digit}


def _reach(nodes: Iterable[Node], unit_bits: int) -> dict[int, int]:
    """For each expert, the most that these trees together can add or take away, in units."""
    total: dict[int, int] = {}
    for node in nodes:
        if isinstance(node, Fork):
            left, right = _reach([node.left], unit_bits), _reach([node.right], unit_bits)
            parts = [{expert: max(left.get(expert, 0), right.get(expert, 0)) for expert in left | right}]
        else:
            parts = [_in_units(leaf.shape, unit_bits) for leaf in node]
        for expert, whole in (entry for part in parts for entry in part.items()):
            total[expert] = total.get(expert, 0) + abs(whole)
    return total


def _most_addends(node: Node) -> int:
    return max(_most_addends(node.left), _most_addends(node.right)) if isinstance(node, Fork) else len(node)
