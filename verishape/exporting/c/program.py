"""The header and the source file of a model, put together."""

import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from verishape import __version__
from verishape.errors import InputError
from verishape.exporting.c.conditions import Conditions
from verishape.exporting.c.decision import DecisionCode, class_macros
from verishape.exporting.c.exact import ExactCode
from verishape.exporting.c.guard import guard_definitions
from verishape.exporting.c.text import comment, with_prefix, without_comments
from verishape.exporting.target import Target
from verishape.model.wording import label_text

MAX_LIMBS = 8_192
_NAME = re.compile(r"\b(?:model|MODEL)_\w+")


class Program(NamedTuple):
    header: str
    source: str
    unit_bits: int  # where the scores are whole numbers, their unit is 2**-unit_bits


def write_program(target: Target, remarks: Sequence[str] = ()) -> Program:
    """The C for a target. The `remarks` stand at the top of its header."""
    model, exact = target.model, ExactCode(target)
    conditions = Conditions(target, exact)
    guard = guard_definitions(target, conditions, exact)
    decision = DecisionCode(target, conditions, exact)
    if exact.limbs > MAX_LIMBS:
        advice = " With --inputs float it needs an eighth of that." if target.input_type == "double" else ""
        raise InputError(
            f"exact arithmetic on this model's formulas needs numbers of {4 * exact.limbs:,} bytes, and an export "
            f"allows {4 * MAX_LIMBS:,}.{advice}"
        )
    own = "\n".join([*exact.definitions, *guard, *decision.definitions])
    routines = _routines(target, own)
    uses_doubles = target.input_type == "double" or "model_exact" in routines
    source = rendered(
        "source.c",
        target,
        uses_doubles=uses_doubles,
        limbs=exact.limbs if "MODEL_LIMBS" in routines else None,
        code=_routines(target, f"{own} model_constants_are_doubles" if uses_doubles else own) + own,
    )
    header = rendered(
        "header.h",
        target,
        remarks=remarks,
        inputs=[(macro, _about_input(target, name)) for name, macro in exact.input_macros.items()],
        classes=list(zip(class_macros(model), map(label_text, model.classes), strict=True)),
        may_decline=decision.may_decline,
    )
    return Program(header, source, decision.layout.unit_bits)


def rendered(template: str, target: Target, **values: Any) -> str:
    """One of the templates, with the target's name as its prefix."""
    loader = jinja2.PackageLoader("verishape.exporting.c")
    environment = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = lambda text: "\n".join(comment(text))
    code = environment.get_template(f"{template}.j2").render(target=target, version=__version__, **values)
    return with_prefix(code, target.name).replace('HEADER"\n', f'{target.name}.h"\n', 1)


def _about_input(target: Target, name: str) -> str:
    unit = f", in {target.units[name]}" if name in target.units else ""
    codes = ", ".join(f"{code} = {label_text(each)}" for code, each in enumerate(target.model.categories.get(name, ())))
    return f"{name}{unit}{f': {codes}' if codes else ''}"


def _routines(target: Target, code: str) -> str:
    """Those of the fixed definitions that the code needs. In their files, an empty line ends each."""
    folder = files("verishape.exporting.c") / "routines"
    texts = [(folder / f"{name}.c").read_text() for name in ("common", target.input_type, "exact", "smooth")]
    needed, kept = set(_NAME.findall(without_comments(code))), []
    for definition in reversed("\n".join(texts).strip().split("\n\n")):
        bare = without_comments(definition).strip()
        if needed.intersection(_defined_by(bare)):
            needed.update(_NAME.findall(bare))
            kept.append(f"{definition}\n\n")
    return "".join(reversed(kept))


def _defined_by(definition: str) -> list[str]:
    names = _NAME.findall(definition)
    return names if definition.startswith("#define") else names[-1:] if definition.startswith("typedef") else names[:1]
