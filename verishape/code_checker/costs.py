"""Bounds on what the code takes, counted in its text: no compiler is asked."""

import math
from functools import cache
from typing import Any, NamedTuple

from pycparser import c_ast

from verishape.code_checker.source import CodeRejected, Source
from verishape.code_checker.values import constant, known

_OPERATIONS = (c_ast.BinaryOp, c_ast.UnaryOp, c_ast.Assignment, c_ast.TernaryOp, c_ast.Cast, c_ast.FuncCall)
_BYTES = {"bool": 1, "char": 1, "int16_t": 2, "int32_t": 4, "uint32_t": 4, "float": 4}  # all else takes 8


class Costs(NamedTuple):
    operations: int  # the most operators, assignments and calls that one prediction can carry out
    written_operations: int  # how many of those stand in the text
    table_bytes: int
    stack_bytes: int  # of the variables and parameters along the deepest chain of calls
    call_depth: int


def costs_of(source: Source, entry_point: str, input_type: str) -> Costs:
    definitions = source.definitions

    def count(node: Any) -> int:
        return known(constant(node.value if isinstance(node, c_ast.Constant) else source.macros[node.name]))

    def size(node: Any) -> int:
        match node:
            case c_ast.ArrayDecl(dim=c_ast.Constant() | c_ast.ID()):
                return count(node.dim) * size(node.type)
            case c_ast.TypeDecl() | c_ast.Decl() | c_ast.Typedef():
                return size(node.type)
            case c_ast.Struct() | c_ast.Union():
                sizes = list(map(size, node.decls or ()))
                return 4 * math.ceil((sum(sizes) if isinstance(node, c_ast.Struct) else max(sizes, default=0)) / 4)
            case c_ast.IdentifierType(names=[name]) if name in definitions:
                return size(definitions[name].node)
            case c_ast.IdentifierType(names=[name]):
                return _BYTES.get(input_type if name == "model_real" else name, 8)
        return 8

    def longest(node: Any) -> int:
        match node:
            case c_ast.If() | c_ast.TernaryOp():
                return 1 + longest(node.cond) + max(longest(node.iftrue), longest(node.iffalse))
            case c_ast.For():
                return (
                    longest(node.init)
                    + (1 + rounds(node)) * longest(node.cond)
                    + rounds(node) * (1 + longest(node.stmt))
                )
            case c_ast.FuncCall(name=c_ast.ID(name=name)) if name in definitions:
                return 1 + longest(node.args) + of_function(name)[0]
            case c_ast.BinaryOp():
                total = 0
                while isinstance(node, c_ast.BinaryOp):  # a chain may be too long for recursion
                    total, node = total + 1 + longest(node.right), node.left
                return total + longest(node)
        return isinstance(node, _OPERATIONS) + sum(map(longest, node or ()))

    def rounds(loop: c_ast.For) -> int:
        """Each loop counts up from 0 or more, and its first test is against a constant."""
        test = loop.cond
        while isinstance(test, c_ast.BinaryOp) and test.op == "&&":
            test = test.left
        match loop.init, test:
            case c_ast.DeclList(decls=[c_ast.Decl(init=c_ast.Constant())]), c_ast.BinaryOp(op="<", right=end):
                if isinstance(end, c_ast.Constant) or getattr(end, "name", None) in source.macros:
                    return count(end)
        raise CodeRejected("a loop has no constant bound")

    @cache
    def of_function(name: str) -> tuple[int, int, int]:
        """Its most operations, its stack and its depth of calls."""
        nodes = list(_walk(definitions[name].node))
        called = {
            node.name.name for node in nodes if isinstance(node, c_ast.FuncCall) and isinstance(node.name, c_ast.ID)
        }
        inner = [of_function(other) for other in called if other in definitions] or [(0, 0, 0)]
        frame = sum(size(node) for node in nodes[2:] if isinstance(node, c_ast.Decl))
        return (
            longest(definitions[name].node),
            frame + max(each[1] for each in inner),
            1 + max(each[2] for each in inner),
        )

    operations, stack, depth = of_function(entry_point)
    functions = [each.node for each in definitions.values() if isinstance(each.node, c_ast.FuncDef)]
    written = sum(isinstance(node, _OPERATIONS) for function in functions for node in _walk(function))
    tables = sum(size(each.node) for each in definitions.values() if isinstance(each.node, c_ast.Decl))
    return Costs(operations, written, tables, stack, depth)


def _walk(root: c_ast.Node) -> list[c_ast.Node]:
    """Every node, with each before those within it."""
    nodes = [root]
    for node in nodes:
        nodes.extend(node)
    return nodes
