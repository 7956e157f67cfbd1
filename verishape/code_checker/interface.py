"""Whether the header declares the promised interface, and the source file stops a build for an unfit target."""

import re
import unicodedata
from collections.abc import Sequence

from verishape.code_checker.source import Source, require, tokens
from verishape.model import Model

_CODES = {"MODEL_OUTSIDE": "-1", "MODEL_TOO_CLOSE": "-2"}
_INPUTS = "const model_real inputs[MODEL_FEATURES]"
_FORMAT_STOPS = {
    "float": "defined(FLT_RADIX)&&((FLT_RADIX!=2)||(FLT_MANT_DIG!=24)||(FLT_MAX_EXP!=128))",
    "double": "defined(FLT_RADIX)&&((FLT_RADIX!=2)||(DBL_MANT_DIG!=53)||(DBL_MAX_EXP!=1024))",
}
_STOPS = (
    "defined(FLT_EVAL_METHOD)&&(FLT_EVAL_METHOD!=0)&&(FLT_EVAL_METHOD!=16)",
    "defined(FLT_HAS_SUBNORM)&&(FLT_HAS_SUBNORM==0)",
    "defined(__FINITE_MATH_ONLY__)&&(__FINITE_MATH_ONLY__!=0)",
    "defined(__FAST_MATH__)||defined(__ASSOCIATIVE_MATH__)||defined(__RECIPROCAL_MATH__)||defined(_M_FP_FAST)",
)
_DOUBLE = re.compile(r"\bdouble\b|(?<![\w.])(?:\d*\.\d*(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])(?<=[\d.])")


def entry_point(model: Model) -> str:
    return "model_predict" if model.classes else "model_score"


def require_interface(source: Source, model: Model, input_type: str) -> None:
    outputs = "" if model.classes else ", double *score, double *error"
    declared = f"typedef {input_type} model_real; int32_t {entry_point(model)}({_INPUTS}{outputs});"
    declared += f"int32_t model_broken_line({_INPUTS});"
    require(
        source.declarations == tokens(declared), f"the header does not declare the interface for {input_type} inputs"
    )
    for name in (entry_point(model), "model_broken_line"):
        require(name in source.definitions, f"{name} is not defined")
    fixed = _CODES | {"MODEL_FEATURES": str(len(model.features))} | ({} if model.classes else {"MODEL_NO_SCORE": "-3"})
    for macro, value in fixed.items():
        require(source.macros.get(macro) == value, f"{macro} must be {value}")
    _require_numbering(source, "MODEL_IN_", list(model.positions))
    _require_numbering(source, "MODEL_CLASS_", model.classes)


def require_stops(source: Source, input_type: str) -> None:
    uses_doubles = input_type == "double" or any(_DOUBLE.search(each.text) for each in source.definitions.values())
    formats = {input_type, "double"} if uses_doubles else {input_type}
    for stop in (*_STOPS, *(_FORMAT_STOPS[name] for name in sorted(formats))):
        require(stop in source.stops, f"the build must stop if {stop}")
    require({*source.stops} <= {*_STOPS, *_FORMAT_STOPS.values()}, "an #if is not understood")
    is_tested = not uses_doubles or "model_constants_are_doubles" in source.definitions
    require(is_tested, "the build must stop if the compiler takes constants for floats")


def _require_numbering(source: Source, start: str, labels: Sequence[object]) -> None:
    """Callers go by these macros. Each is its label's letters, perhaps cut short, and perhaps its number."""
    macros = [(name, value) for name, value in source.macros.items() if name.startswith(start)]
    require(len(macros) == len(labels), f"the header needs {len(labels)} macros that start with {start}")
    for place, ((name, value), label) in enumerate(zip(macros, labels, strict=True)):
        letters = re.sub(r"[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", str(label))).upper()
        own = re.sub(rf"(?:(?:^|_){place})+$", "", name.removeprefix(start)).replace("_", "")
        require(value == str(place) and letters.startswith(own), f"{name} does not stand for {label!r}")
