"""From the text of a formula to the formula, within limits on its size."""

import math
from collections.abc import Collection, Mapping
from fractions import Fraction
from typing import Any

from verishape.errors import InputError, suggestion
from verishape.expressions.formulas import ARITHMETIC, Absolute, Formula, Operation, parts_of
from verishape.expressions.syntax import MAX_DEPTH, parse

MAX_NODES = 20_000
MAX_TOTAL_NODES = 500_000
MAX_FACTORS = 200
_OPPOSITE = {"+": "-", "-": "+"}


class FormulaReader:
    """Reads arithmetic on the `numeric` features. The name of one of `formulas` stands for that formula.

    A spec's reader extends this one with conditions, so a node may mean other things than a formula.
    """

    def __init__(self, numeric: Collection[str], formulas: Mapping[str, Formula]) -> None:
        self._numeric, self._formulas = numeric, formulas
        self._nodes = self._factors = self._total_nodes = 0

    def formula(self, text: str) -> Formula:
        self._nodes = self._factors = 0
        return self._number(self._read(parse(text), 0))

    def _read(self, node: Any, depth: int) -> Any:
        self._count(1, depth)
        return self._meaning(node, depth + 1)

    def _meaning(self, node: Any, depth: int) -> Any:
        def numbers(parts: list[Any]) -> list[Formula]:
            return [self._number(self._read(part, depth)) for part in parts]

        match node.data, node.children:
            case "sum", parts:
                return self._balanced(numbers(parts[::2]), list(map(str, parts[1::2])))
            case "product", parts:
                product, *factors = numbers(parts[::2])
                for op, factor in zip(parts[1::2], factors, strict=True):
                    product = self._operation(str(op), product, factor)
                return product
            case "signed", [sign, part]:
                return self._operation(str(sign), Fraction(0), *numbers([part]))
            case "call", [name, *parts]:
                return self._call(str(name), numbers(parts))
            case "number", [token]:
                if math.isinf(float(token)):
                    raise InputError(f"{token[:30]} is too large for a double.")
                return Fraction(float(token))
            case "name", [token]:
                return self._name(unquoted(token), depth)
        raise InputError("a formula holds only numbers, numeric features, + - * /, abs, min and max.")

    def _number(self, meaning: Any) -> Formula:
        return meaning

    def _name(self, name: str, depth: int) -> Any:
        if name in self._formulas:
            parts = list(parts_of(self._formulas[name]))
            self._count(len(parts), depth + _depth(self._formulas[name]) // 4)
            self._count_factors(sum(isinstance(part, Operation) and part.op in "*/" for part in parts))
            return self._formulas[name]
        if name not in self._numeric:
            known = [*self._numeric, *self._formulas]
            raise InputError(f"{name!r} is not a numeric feature or an earlier formula. {suggestion(name, known)}")
        return name

    def _call(self, name: str, arguments: list[Formula]) -> Formula:
        if name == "abs" and len(arguments) == 1:
            return abs(arguments[0]) if isinstance(arguments[0], Fraction) else Absolute(arguments[0])
        if name in ("min", "max") and len(arguments) > 1:
            return self._balanced(arguments, [name] * (len(arguments) - 1))
        raise InputError(
            f"{name}(...) is none of the functions abs(x), min(x, y, ...), max(x, y, ...) and missing(x). "
            "A name with brackets goes in backticks."
        )

    def _balanced(self, operands: list[Formula], ops: list[str]) -> Formula:
        """A long sum as a shallow tree, so that nothing which walks it runs out of stack."""
        if not ops:
            return operands[0]
        middle = len(ops) // 2
        later = [_OPPOSITE[op] for op in ops[middle + 1 :]] if ops[middle] == "-" else ops[middle + 1 :]
        left = self._balanced(operands[: middle + 1], ops[:middle])
        return self._operation(ops[middle], left, self._balanced(operands[middle + 1 :], later))

    def _operation(self, op: str, left: Formula, right: Formula) -> Formula:
        self._count_factors(op in "*/")
        if isinstance(left, Fraction) and isinstance(right, Fraction) and (op != "/" or right):
            return ARITHMETIC[op](left, right)
        return Operation(op, left, right)

    def _count(self, nodes: int, depth: int = 0) -> None:
        self._nodes += nodes
        self._total_nodes += nodes
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            limits = f"{MAX_NODES:,} parts and {MAX_DEPTH} levels"
            raise InputError(f"with its defined names written out, an expression may have at most {limits}.")
        if self._total_nodes > MAX_TOTAL_NODES:
            raise InputError(f"with its defined names written out, a file may have at most {MAX_TOTAL_NODES:,} parts.")

    def _count_factors(self, factors: int) -> None:
        self._factors += factors
        if self._factors > MAX_FACTORS:
            raise InputError(f"a comparison or a formula may have at most {MAX_FACTORS} products and quotients.")


def unquoted(token: Any) -> str:
    """The name that a token of the grammar stands for."""
    return token[1:-1].replace("``", "`") if token.type == "QUOTED" else str(token)


def _depth(formula: Formula) -> int:
    if isinstance(formula, Operation):
        return 1 + max(_depth(formula.left), _depth(formula.right))
    return 1 + _depth(formula.part) if isinstance(formula, Absolute) else 0
