"""`verishape test`: each property as a seeded, shrinking test."""

import os
import pkgutil
import sys
from typing import Any

import click

from verishape.adapters import as_model
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.errors import InputError
from verishape.falsify import MAX_INPUTS, run_tests
from verishape.files import refuse_overwriting
from verishape.report.views import result_text
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec", metavar="SPEC")
@click.option("--data", metavar="FILE", help="Rows to start from, and to tell which inputs fall where there are none.")
@click.option("--predict", metavar="MODULE:NAME", help="Test this function, or this object's predict, as a copy.")
@click.option("--score", metavar="MODULE:NAME", help="The copy's scores, for the properties that speak of them.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Another seed, other inputs.")
@click.option(
    "--max-inputs", type=click.IntRange(1), default=MAX_INPUTS, show_default=True, help="For each property's search."
)
@options.only_option
@options.json_option
@options.target_option
@reading_options
def command(
    model_path: str,
    spec: str,
    data: str | None,
    predict: str | None,
    score: str | None,
    seed: int,
    max_inputs: int,
    only: tuple[str, ...],
    json_path: str | None,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Try to falsify each property of SPEC by running MODEL, or a deployed copy of it, on built inputs.

    Exit status 1 if a property is falsified, or if the copy decides otherwise than the model.
    """
    model = as_model(model_path, data)
    if json_path:
        refuse_overwriting(json_path, model_path, spec, data)
    rows = options.read_rows(model, data, target, reading)
    with progress("Testing") as status:
        result = run_tests(
            model,
            spec,
            data=rows,
            predict=_imported(predict),
            score=_imported(score),
            seed=seed,
            max_inputs=max_inputs,
            only=only or None,
            progress=status,
        )
    if json_path:
        result.save(json_path)
    options.echo_wrapped(result_text(result, options.paint))
    if rows is None:
        click.echo("Add --data to see how many inputs fall where there is no data.")
    return result.exit_status


def _imported(name: str | None) -> Any:
    if name is None:
        return None
    sys.path.insert(0, os.getcwd())  # as `python -m` does
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:
        raise InputError(
            f"cannot import {name!r} ({type(error).__name__}: {error}). For the function predict of the file "
            "serving.py in this folder, write serving:predict."
        ) from None
