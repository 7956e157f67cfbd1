"""The flags of `verishape train` that belong to one learner, and the estimator's arguments that they stand for."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import click

from verishape.errors import InputError, listed

_COUNT, _POSITIVE = click.IntRange(min=1), click.FloatRange(min=0, min_open=True)
_DICTIONARIES = click.Choice(["boxes", "halfspaces", "slabs", "hypercubes", "gaussian", "triweight"])


class _Flag(NamedTuple):
    spelling: str
    argument: str  # of the estimator
    help: str
    settings: dict[str, Any]


def _flag(spelling: str, help: str, kind: Any = None, *, argument: str = "", **settings: Any) -> _Flag:
    if isinstance(kind, click.IntRange | click.FloatRange):
        settings.setdefault("metavar", "N" if isinstance(kind, click.IntRange) else "NUMBER")
    name = argument or spelling.partition("/")[0].removeprefix("--").replace("-", "_")
    return _Flag(spelling, name, help, {"type": kind, "default": None} | settings)


def _by_class(context: click.Context, flag: click.Parameter, entries: tuple[str, ...]) -> Any:
    """Entries `CLASS=NUMBER` as a mapping, or else the single entry that names no class."""
    if entries == ("balanced",) and flag.name == "class_weight":
        return "balanced"
    numbers = {}
    for entry in entries:
        label, equals, number = entry.rpartition("=")  # a class may be called "<=50K"
        try:
            numbers[label] = float(number)
        except ValueError:
            raise click.BadParameter(f"{entry!r} does not end in a number.") from None
        if not equals and (len(entries) > 1 or flag.name == "class_weight"):
            raise click.BadParameter(f"{entry!r} names no class. Write CLASS={entry}.")
    return numbers.get("", numbers) if numbers else None


_FLAGS = {
    "shapes": (
        _flag("--max-shapes", "the most shapes.  [default: 20]", _COUNT),
        _flag("--max-conditions", "the most conditions in a shape.  [default: 3]", _COUNT),
        _flag("--dictionary", "the shapes to choose from.  [default: boxes]", _DICTIONARIES),
        _flag("--loss", "what to minimise.  [default: logistic]", click.Choice(["logistic", "hinge"])),
        _flag("--budget", "the l1 budget of the weights.  [default: by validation]", _POSITIVE),
        _flag("--nonnegative", "use no negative weight, for OR and M-of-N rules.", is_flag=True),
        _flag(
            "--class-weight",
            "how much a class's errors count, or 'balanced'.",
            metavar="CLASS=WEIGHT",
            multiple=True,
            callback=_by_class,
        ),
        _flag(
            "--min-recall",
            "the share of a class (the rarer, if none is named) to get right.",
            metavar="[CLASS=]SHARE",
            multiple=True,
            callback=_by_class,
        ),
        _flag("--time-limit", "stop searching after this long.", _POSITIVE, metavar="SECONDS"),
    ),
    "local": (
        _flag(
            "--preferred",
            "the class that must not be misclassified. With more classes, repeat it in order of cost.",
            argument="preferred_class",
            metavar="CLASS",
            multiple=True,
            callback=lambda context, flag, labels: labels[0] if len(labels) == 1 else list(labels) or None,
        ),
        _flag(
            "--max-preferred-error",
            "guarantee at most this error on new preferred rows, such as 0.01.",
            click.FloatRange(1e-9, 0.5),
            metavar="SHARE",
        ),
        _flag("--confidence", "of that guarantee.  [default: 0.95]", click.FloatRange(0.5, 0.999999), metavar="SHARE"),
        _flag("--max-off-switches", "the most to learn under a guarantee.  [default: 4]", click.IntRange(min=0)),
        _flag("--dim-limit", "the most features in a local model.  [default: 2]", click.IntRange(1, 3)),
        _flag("--local-model", "what each local model is.  [default: svm]", click.Choice(["svm", "shapes"])),
        _flag("--pair-features", "how many tanh features to offer.  [default: 0]", click.IntRange(min=0)),
        _flag("--margin", "how far to keep clear of preferred rows.  [default: 0]", click.FloatRange(min=0)),
        _flag("--max-models", "the most local models.  [default: 8]", _COUNT),
        _flag("--max-support-vectors", "the most in one SVM.  [default: 30]", _COUNT),
        _flag("--confine/--no-confine", "give the preferred class beyond the data.  [default: confine]"),
        _flag("--jobs", "how many threads; -1 for all cores.  [default: 1]", int, argument="n_jobs", metavar="N"),
    ),
}


def learner_options(command: Callable[..., Any]) -> Callable[..., Any]:
    options = [
        click.option(flag.spelling, flag.argument, help=f"{learner.capitalize()}: {flag.help}", **flag.settings)
        for learner, flags in _FLAGS.items()
        for flag in flags
    ]
    return functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


def learner_arguments(learner: str, values: dict[str, Any]) -> dict[str, Any]:
    """The arguments for this learner's estimator. A flag that was not given leaves the estimator's default."""
    given = {name: value for name, value in values.items() if value is not None}
    for owner, flags in _FLAGS.items():
        for flag in (flag for flag in flags if flag.argument in given):
            if owner != learner:
                raise click.UsageError(f"{flag.spelling} goes with --model {owner}.")
            if isinstance(value := given[flag.argument], float) and not math.isfinite(value):
                raise click.UsageError(f"{flag.spelling} takes a finite number, not {value}.")
    if learner == "local" and "preferred_class" not in given:
        raise click.UsageError("--model local needs --preferred CLASS, the class that must not be misclassified.")
    if given.keys() & {"confidence", "max_off_switches"} and "max_preferred_error" not in given:
        raise click.UsageError("--confidence and --max-off-switches go with --max-preferred-error.")
    return given


def refuse_unranked_classes(arguments: dict[str, Any], classes: Sequence[object]) -> None:
    """The order of cost is the user's to give: only the last class follows from the others."""
    named = arguments.get("preferred_class")
    if named is not None and (len(named) if isinstance(named, list) else 1) < len(classes) - 1:
        raise InputError(
            f"the table has {len(classes)} classes: {listed(list(classes))}. Repeat --preferred for each but the last, "
            "beginning with the one whose rows it costs most to misclassify."
        )
