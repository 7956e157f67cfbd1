"""The grammar of expressions. Parsing never runs anything."""

from functools import cache

from lark import Lark, Tree, UnexpectedCharacters, UnexpectedToken

from verishape.errors import InputError

MAX_DEPTH = 100

_GRAMMAR = r"""
?either: both ("or" both)*
?both: negation ("and" negation)*
?negation: "not" negation -> negated
    | comparison
?comparison: sum (RELATION sum)*
    | sum "in" items -> member
    | sum "not" "in" items -> non_member
items: "[" (sum ("," sum)* ","?)? "]"
?sum: product (SIGN product)*
?product: signed (FACTOR signed)*
?signed: atom | SIGN signed
?atom: NUMBER -> number
    | TEXT -> text
    | (NAME | QUOTED) -> name
    | "missing" "(" sum ")" -> missing
    | NAME "(" sum ("," sum)* ")" -> call
    | "(" either ")"

RELATION: "<=" | ">=" | "==" | "!=" | "<" | ">"
SIGN: "+" | "-"
FACTOR: "*" | "/"
NUMBER: /([0-9]+(_[0-9]+)*\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /"(\\.|[^"\\])*"/ | /'(\\.|[^'\\])*'/
NAME: /[^\W\d]\w*/
QUOTED: /`(``|[^`])*`/
%ignore /\s+/
"""
_HINTS = {
    "=": "Write == to compare.",
    "&": "Write 'and'.",
    "|": "Write 'or'.",
    "!": "Write 'not'.",
    "^": "Write a power as a product.",
    "*": "Write a power as a product.",
    "\u2264": "Write <=.",
    "\u2265": "Write >=.",
    ",": "A number takes a decimal point, and no thousands separator.",
    "(": "A name with brackets goes in backticks.",
    '"': "Is a closing quote missing?",
    "`": "Is a closing backtick missing?",
}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="either", parser="lalr", lexer="basic")


def parse(expression: str) -> Tree:
    try:
        tree = _parser().parse(expression)
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise InputError(f"the expression {_shown(expression)!r} ends too early.") from None
        raise _unexpected(expression, str(error.token), error.token.start_pos or 0) from None
    except UnexpectedCharacters as error:
        raise _unexpected(expression, error.char, error.pos_in_stream or 0) from None
    level = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in node.children if isinstance(child, Tree)]
    if level:
        raise InputError(f"an expression may nest at most {MAX_DEPTH} levels deep.")
    return tree


def _unexpected(expression: str, found: str, position: int) -> InputError:
    hint = _HINTS.get(found, "A name with spaces or signs goes in backticks, and a category in quotes.")
    if found in ("AND", "OR", "NOT", "IN", "And", "Or", "Not", "In"):
        hint = f"Write {found.lower()!r} in lower case."
    place = f"after {_shown(expression[:position].rstrip())!r}" if position else "at the start"
    return InputError(f"unexpected {_shown(found)!r} {place}. {hint}")


def _shown(text: str) -> str:
    return text if len(text) <= 60 else "..." + text[-57:]
