"""Running parsed C on an unknown input. Whatever is not listed here is rejected.

Loops count from one constant to another, and are unrolled. Every index is therefore a fixed number, which is checked.
A function returns only at its end. Expressions have no side effects, so all their operands are simply evaluated.
"""

from collections import ChainMap
from typing import Any

from pycparser import c_ast

from verishape.code_checker import operators
from verishape.code_checker.fixed_routines import DIGESTS
from verishape.code_checker.lemmas import Lemmas
from verishape.code_checker.logic import FALSE, TRUE, Logic
from verishape.code_checker.memory import Memory
from verishape.code_checker.source import STANDARD_TYPES, CodeRejected, Definition, Source, require
from verishape.code_checker.values import (
    Array,
    Place,
    Pointer,
    Value,
    Variable,
    constant,
    converted,
    known,
    negative,
    whole,
)

Scope = ChainMap[str, Place]
MAX_ARRAY = 1_000_000
_TRUTHS = {"true": Value("bool", TRUE), "false": Value("bool", FALSE)}


class Execution:
    def __init__(self, source: Source, logic: Logic, steps: int) -> None:
        self._source, self._logic, self._steps_left = source, logic, steps
        self.memory = Memory(logic)
        self.lemmas = Lemmas(logic, self.memory)
        self.line = 0  # of the statement that is being run
        self._first_line = 0
        self._tables: dict[str, Place] = {}

    def call(self, name: str, arguments: list[Value | Place]) -> Value | None:
        """What a function returns."""
        self._spend(1)
        definition = self._source.definitions.get(name)
        if definition is None or not isinstance(function := definition.node, c_ast.FuncDef):
            raise CodeRejected(f"there is no function {name}")
        signature = function.decl.type
        require(isinstance(signature, c_ast.FuncDecl) and signature.args, f"the head of {name} is not understood")
        require(len(signature.args.params) == len(arguments), f"{name} takes another number of arguments")
        scope: Scope = ChainMap()
        for parameter, argument in zip(signature.args.params, arguments, strict=True):
            self._name(scope, parameter, self._bound(parameter, argument))
        if name in DIGESTS:
            return self.lemmas.apply(name, list(scope.values()))
        require(function.decl.storage == ["static"] and not function.param_decls, f"{name} must be static")
        if (type := self._type(signature.type)) == "void":
            return self._body(definition, scope, function.body.block_items or [], None)
        *statements, last = function.body.block_items or [None]
        require(isinstance(last, c_ast.Return) and last.expr, f"{name} must end by returning a value")
        with self.memory.without_side_effects():
            return converted(self._body(definition, scope, statements, last) or _TRUTHS["false"], type)

    def table(self, name: str) -> Place:
        """A constant array at the top level."""
        if name not in self._tables:
            node = self._source.definitions[name].node if name in self._source.definitions else None
            is_table = isinstance(node, c_ast.Decl) and node.storage == ["static"] and node.quals == ["const"]
            if node is None or not is_table:
                raise CodeRejected(f"{name} is no variable, nor a static constant")
            self._tables[name] = self._made(node.type, node.init, ChainMap(), is_constant=True)
        return self._tables[name]

    def _body(self, definition: Definition, scope: Scope, statements: list[Any], last: Any) -> Value | None:
        outer, self._first_line = (self._first_line, self.line), definition.line
        for statement in statements:
            self._run(statement, scope)
        self.line = definition.line + last.coord.line - 1 if last else self.line
        value = self._value(last.expr, scope) if last else None
        self._first_line, self.line = outer
        return value

    def _run(self, node: Any, scope: Scope) -> None:
        self._spend(1)
        self.line = self._first_line + node.coord.line - 1 if node.coord else self.line
        match node:
            case c_ast.Compound():
                inner = scope.new_child()
                for statement in node.block_items or ():
                    self._run(statement, inner)
            case c_ast.If():
                self._branch(node, scope)
            case c_ast.Assignment(op="="):
                self.memory.write(self._variable(node.lvalue, scope), self._value(node.rvalue, scope))
            case c_ast.Assignment(op="+=" | "-="):
                amount = self._value(node.rvalue, scope)
                self.memory.add(self._variable(node.lvalue, scope), amount if node.op == "+=" else negative(amount))
            case c_ast.FuncCall():
                self._call(node, scope)
            case c_ast.Decl(storage=[]):
                self._name(scope, node, self._made(node.type, node.init, scope, is_constant="const" in node.quals))
            case c_ast.For():
                self._loop(node, scope)
            case c_ast.Cast() if self._type(node.to_type.type) == "void":
                self._place(node.expr, scope)
            case _:
                raise CodeRejected("this statement is not understood")

    def _branch(self, node: c_ast.If, scope: Scope) -> None:
        test, reached = operators.truth(self._value(node.cond, scope)), []
        for condition, statement in ((test, node.iftrue), (self._logic.negation(test), node.iffalse)):
            if condition != FALSE:
                self.memory.enter_branch(condition)
                if statement is not None:
                    self._run(statement, scope.new_child())
                reached.append(self.memory.leave_branch())
        self.memory.join(reached[0], reached[-1])

    def _loop(self, node: c_ast.For, scope: Scope) -> None:
        match node:
            case c_ast.For(
                init=c_ast.DeclList(decls=[c_ast.Decl(storage=[], init=c_ast.Node()) as counter]),
                cond=c_ast.BinaryOp(op="<", left=c_ast.ID(name=tested), right=end),
                next=c_ast.UnaryOp(op="p++" | "++", expr=c_ast.ID(name=raised)),
            ) if counter.name == tested == raised and self._type(counter.type) == "int32_t" and not counter.quals:
                first = known(converted(self._value(counter.init, scope), "int32_t"))
                last = known(converted(self._value(end, ChainMap()), "int32_t"))  # no variable, so it cannot change
            case _:
                raise CodeRejected("a loop must count an int32_t up to a constant")
        self._spend(max(last - first, 0))
        for index in range(first, last):
            inner = scope.new_child()
            self._name(inner, counter, self.memory.declare("int32_t", is_constant=True, value=whole(index, 32)))
            self._run(node.stmt, inner)

    def _value(self, node: Any, scope: Scope) -> Value:
        logic = self._logic
        match node:
            case c_ast.Constant():
                return constant(node.value)
            case c_ast.ID(name=name) if name in self._source.macros or name in _TRUTHS:
                return _TRUTHS.get(name) or constant(self._source.macros[name])
            case c_ast.ID() | c_ast.ArrayRef() | c_ast.StructRef():
                return self.memory.read(self._variable(node, scope))
            case c_ast.BinaryOp(op="&&" | "||"):
                tests = [operators.truth(self._value(operand, scope)) for operand in _operands(node)]
                return Value("bool", logic.all_of(tests) if node.op == "&&" else logic.any_of(tests))
            case c_ast.BinaryOp():
                return operators.binary(logic, node.op, self._value(node.left, scope), self._value(node.right, scope))
            case c_ast.UnaryOp(op="!"):
                return Value("bool", logic.negation(operators.truth(self._value(node.expr, scope))))
            case c_ast.UnaryOp(op="-"):
                return negative(self._value(node.expr, scope))
            case c_ast.TernaryOp():
                test, then, otherwise = (self._value(part, scope) for part in (node.cond, node.iftrue, node.iffalse))
                return operators.chosen(logic, operators.truth(test), then, otherwise)
            case c_ast.Cast() if self._type(node.to_type.type) == "double":
                return operators.as_double(self._value(node.expr, scope))
            case c_ast.FuncCall() if value := self._call(node, scope):
                return value
        raise CodeRejected("this expression is not understood")

    def _call(self, node: c_ast.FuncCall, scope: Scope) -> Value | None:
        require(isinstance(node.name, c_ast.ID) and node.args, "this call is not understood")
        return self.call(node.name.name, [self._argument(argument, scope) for argument in node.args.exprs])

    def _argument(self, node: Any, scope: Scope) -> Value | Place:
        if isinstance(node, c_ast.UnaryOp) and node.op == "&":
            return Pointer(self._variable(node.expr, scope))
        if isinstance(node, c_ast.ID) and isinstance(scope.get(node.name), Array | Pointer):
            return scope[node.name]
        return self._value(node, scope)

    def _place(self, node: Any, scope: Scope) -> Place:
        match node:
            case c_ast.ID():
                return scope[node.name] if node.name in scope else self.table(node.name)
            case c_ast.ArrayRef() if isinstance(array := self._place(node.name, scope), Array):
                index = known(self._value(node.subscript, scope))
                require(0 <= index < len(array.elements), "an index lies outside its array")
                return array.elements[index]
            case c_ast.StructRef(type=".") if isinstance(fields := self._place(node.name, scope), dict):
                require(node.field.name in fields, f"there is no field {node.field.name}")
                return fields[node.field.name]
        raise CodeRejected("this variable is not understood")

    def _variable(self, node: Any, scope: Scope) -> Variable:
        if not isinstance(place := self._place(node, scope), Variable):
            raise CodeRejected("a single variable is needed here")
        return place

    def _bound(self, parameter: Any, argument: Value | Place) -> Place:
        """What a parameter stands for. An array or a pointer must be of just the declared type."""
        require(isinstance(parameter, c_ast.Decl) and not parameter.storage, "a parameter is not understood")
        match parameter.type, argument:
            case c_ast.ArrayDecl(dim=None, dim_quals=[]), Array() if argument.type == self._type(parameter.type.type):
                return argument
            case c_ast.PtrDecl(quals=[]), Pointer() if argument.target.type == self._type(parameter.type.type):
                return argument
            case c_ast.TypeDecl(), Value():
                return self.memory.declare(self._type(parameter.type), is_constant=True, value=argument)
        raise CodeRejected(f"the argument for {parameter.name} is of another type")

    def _made(self, declared: Any, initial: Any, scope: Scope, *, is_constant: bool) -> Place:
        """A new variable, array or structure. An initial value must name every element."""
        parts = initial.exprs if isinstance(initial, c_ast.InitList) else None
        if isinstance(declared, c_ast.ArrayDecl):
            require(declared.dim and not declared.dim_quals, "an array needs a length")
            length = known(self._value(declared.dim, ChainMap()))
            require(0 < length <= MAX_ARRAY and (initial is None or len(parts or ()) == length), "wrong array length")
            self._spend(length)
            elements = [
                self._made(declared.type, part, scope, is_constant=is_constant) for part in parts or [None] * length
            ]
            return Array("array" if isinstance(declared.type, c_ast.ArrayDecl) else self._type(declared.type), elements)
        if (type := self._type(declared)) in DIGESTS or type not in self._source.definitions:
            return self._scalar(type, initial, scope, is_constant)
        match self._source.definitions[type].node:
            case c_ast.Typedef(type=c_ast.TypeDecl(quals=[], type=c_ast.Struct(decls=list(fields)))) if is_constant:
                are_plain = all(isinstance(field, c_ast.Decl) and field.bitsize is None for field in fields)
                require(are_plain and len(parts or ()) == len(fields), "a structure needs a value for each plain field")
                pairs = zip(fields, parts or (), strict=True)
                return {field.name: self._scalar(self._type(field.type), part, scope, True) for field, part in pairs}
        raise CodeRejected(f"the type {type} is not understood")

    def _scalar(self, type: str, initial: Any, scope: Scope, is_constant: bool) -> Variable:
        value = None if initial is None else self._value(initial, scope)
        return self.memory.declare(type, is_constant=is_constant, value=value)

    def _type(self, node: Any) -> str:
        match node:
            case c_ast.TypeDecl(quals=[] | ["const"], type=c_ast.IdentifierType(names=[name])):
                if name in (*STANDARD_TYPES, "float", "double", "void") or name.startswith("model_"):
                    return self._logic.format.name if name == "model_real" else name
        raise CodeRejected("this type is not understood")

    def _name(self, scope: Scope, declaration: c_ast.Decl, place: Place) -> None:
        """No name may hide another, so it is plain what each one means."""
        name = declaration.name or ""
        is_free = name.isalnum() and name not in scope and name not in (*_TRUTHS, "bool")
        require(is_free, f"the local name {name} is taken")
        scope[name] = place

    def _spend(self, steps: int) -> None:
        self._steps_left -= steps
        require(self._steps_left >= 0, "the code runs for far longer than its model needs")


def _operands(node: c_ast.BinaryOp) -> list[Any]:
    """The operands of a chain of one operator, which may be too long for recursion."""
    op, operands = node.op, []
    while isinstance(node, c_ast.BinaryOp) and node.op == op:
        operands.append(node.right)
        node = node.left
    return [node, *reversed(operands)]
