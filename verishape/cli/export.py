"""`verishape export`: C that is proved to decide as the model does."""

from typing import get_args

import click

from verishape.adapters import as_model
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.exporting.run import target_for, write_export
from verishape.exporting.target import InputType
from verishape.report.views import result_text
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec", metavar="[SPEC]", required=False)
@click.option(
    "--to", type=click.Choice(["c"], case_sensitive=False), default="c", expose_value=False, help="The language."
)
@click.option("--name", default="model", show_default=True, help="What every name in the code starts with.")
@click.option(
    "--inputs", type=click.Choice(get_args(InputType)), default="float", show_default=True, help="The type of an input."
)
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@click.option("--data", metavar="FILE", help="Rows for robust, covered and rate properties.")
@click.option("--holdout", metavar="FILE", help="Rows that the model has not seen, for rates with a confidence.")
@options.timeout_option
@options.target_option
@reading_options
def command(
    model_path: str,
    spec: str | None,
    name: str,
    inputs: InputType,
    output: str,
    data: str | None,
    holdout: str | None,
    timeout: float | None,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Write C that is proved to decide as MODEL does, with test vectors, a self-test and a one-page sheet.

    With a SPEC, the code refuses inputs outside its domain and assumptions, and its properties are verified.
    The code is written whatever the verdicts are.

    Exit status: 0 the gate passes, or there is no property; 1 it fails; 3 something is unknown or vacuous.
    """
    exported = target_for(as_model(model_path, data), spec, name, inputs)
    rows, held = (options.read_rows(exported.model, path, target, reading) for path in (data, holdout))
    with progress("Exporting") as say:
        written = write_export(exported, output, rows, held, timeout=timeout, model_file=model_path, progress=say)
    if written.result is not None:
        options.echo_wrapped(result_text(written.result, options.paint) + "\n")
    click.echo(written.summary)
    return written.exit_status
