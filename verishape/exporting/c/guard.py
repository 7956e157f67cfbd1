"""The function `model_broken_line`, which tells whether an input lies outside the spec, and at which line."""

from verishape.exporting.c.conditions import Conditions, negated
from verishape.exporting.c.exact import ExactCode
from verishape.exporting.c.sums import guarded
from verishape.exporting.c.text import Lines, block, comment, function, indented, loop, real_constant
from verishape.exporting.target import Target
from verishape.geometry import ValueSet

_HEAD = "int32_t model_broken_line(const model_real inputs[MODEL_FEATURES])"
_TEST_OF_LIMITS = [
    "const model_real value = inputs[model_limits[i].feature];",
    "const bool within = (value >= model_limits[i].low) && (value <= model_limits[i].high);",
]


def guard_definitions(target: Target, conditions: Conditions, exact: ExactCode) -> Lines:
    lines, asking = _domain(target, conditions, exact), ["return model_domain_line(inputs);"]
    if target.assumptions:
        lines += _assumptions(target, conditions, exact)
        asking = [
            "const int32_t line = model_domain_line(inputs);",
            "return (line == 0) ? model_assumption_line(inputs) : line;",
        ]
    return lines + function("", _HEAD, asking)


def _domain(target: Target, conditions: Conditions, exact: ExactCode) -> Lines:
    """A feature that may have any value but an infinite one needs no row in the table of limits."""
    anything = ValueSet(((-target.largest, target.largest),), True)
    limited = [
        name
        for name, values in target.allowed.items()
        if values != anything or target.is_whole(name) or target.line_of(name) > 0
    ]
    lines, body = list[str](), ["int32_t line = 0;"]
    if len(limited) < len(target.allowed):
        body += loop("MODEL_FEATURES", block("if (model_is_infinite(inputs[i]))", ["line = -1 - i;"]))
    if limited:
        flags = _flags(target, limited)
        rows = [_row(target, name, exact.input_macros[name], flags) for name in limited]
        fields = " ".join(
            ["model_real low; model_real high; int32_t line; int16_t feature;", *(f"bool {flag};" for flag in flags)]
        )
        lines += comment("The values that a feature may take, and the line of the spec that says so.")
        lines += [f"typedef struct {{ {fields} }} model_limit;", ""]
        lines += [f"static const model_limit model_limits[{len(rows)}] = {{", *indented(rows), "};", ""]
        reporting = block(f"if ({_breaking(flags)})", ["line = model_limits[i].line;"])
        body += loop(len(rows), [*_TEST_OF_LIMITS, *reporting])
    for name in limited:
        if len((values := target.allowed[name]).ranges) > 1:
            span = ValueSet(((values.ranges[0][0], values.ranges[-1][1]),), values.missing, values.integer)
            body += guarded(conditions.among(name, span - values, span), [f"line = {target.line_of(name)};"])
    purpose = "The line of the domain that an input breaks, or 0."
    return lines + function(
        purpose, "static int32_t model_domain_line(const model_real inputs[])", [*body, "return line;"]
    )


def _flags(target: Target, names: list[str]) -> dict[str, set[str]]:
    """The features that must be whole, and those that may be missing. A flag that no feature has is left out."""
    flags = {
        "whole": set(filter(target.is_whole, names)),
        "missing": {name for name in names if target.allowed[name].missing},
    }
    return {flag: features for flag, features in flags.items() if features}


def _breaking(flags: dict[str, set[str]]) -> str:
    test = "!within || (model_limits[i].whole && !model_is_whole(value))" if "whole" in flags else "!within"
    return f"model_is_missing(value) ? !model_limits[i].missing : ({test})" if "missing" in flags else test


def _row(target: Target, name: str, macro: str, flags: dict[str, set[str]]) -> str:
    ranges = target.allowed[name].ranges or ((1.0, 0.0),)
    ends = [
        real_constant(end, target.dtype)
        for end in (target.rounded_up(ranges[0][0]), target.rounded_down(ranges[-1][1]))
    ]
    marks = [str(name in features).lower() for features in flags.values()]
    return f"{{{', '.join([*ends, str(target.line_of(name)), macro, *marks])}}},"


def _assumptions(target: Target, conditions: Conditions, exact: ExactCode) -> Lines:
    tests: Lines = []
    for line, text, predicate in target.assumptions:
        tests += [
            *comment(f"Line {line}: {text}"),
            *guarded(negated(conditions.predicate(predicate)), [f"line = {line};"]),
        ]
    body = [*exact.comparisons("model_compare_for_guard"), "int32_t line = 0;", *tests, "return line;"]
    purpose = "The line of an assumption that an input of the domain breaks, or 0."
    return function(purpose, "static int32_t model_assumption_line(const model_real inputs[])", body)
