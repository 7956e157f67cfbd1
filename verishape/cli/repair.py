"""`verishape repair`: the nearest model for which a spec is proved."""

import click

from verishape.adapters import as_model
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.errors import InputError
from verishape.files import refuse_overwriting, refuse_same_outputs, write_atomically
from verishape.model.imported import NOTE
from verishape.model.wording import printable
from verishape.repairing.native import NativeFile, native_source
from verishape.repairing.run import run_repair
from verishape.repairing.trials import Progress
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec", metavar="SPEC")
@click.option("--data", required=True, metavar="FILE", help="Rows on which to change as little as can be.")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write the repaired model.")
@click.option("--holdout", metavar="FILE", help="Rows that the model has not seen, on which to measure the cost.")
@click.option("--native", metavar="FILE", help="The XGBoost or LightGBM file that MODEL was imported from.")
@click.option("--native-out", metavar="FILE", help="Write the repair in that library's format too, and prove that.")
@click.option("--missing-value", type=float, metavar="NUMBER", help="XGBoost: as it was given to 'verishape import'.")
@options.only_option
@options.timeout_option
@click.option("--time-limit", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For the whole repair.")
@options.target_option
@reading_options
def command(
    model_path: str,
    spec: str,
    data: str,
    output: str,
    holdout: str | None,
    native: str | None,
    native_out: str | None,
    missing_value: float | None,
    only: tuple[str, ...],
    timeout: float | None,
    time_limit: float | None,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Change MODEL as little as can be found, so that the class, score, monotone and invariant properties of SPEC hold.

    Nothing is written unless they are proved.

    Exit status: 0 repaired, or nothing to repair; 2 no repair was found; 3 a property of another kind is undecided.
    """
    for path in filter(None, (output, native_out)):
        refuse_overwriting(path, model_path, spec, data, holdout, native)
    refuse_same_outputs(output, native_out)
    if missing_value is not None and native is None:
        raise InputError("--missing-value says how the file in --native was imported, so it needs that flag.")
    with progress("Repairing") as say:
        steps = Progress(time_limit, timeout, say)
        source = native_source(model_path, native, native_out)
        model = as_model(model_path, data)
        rows, held = (options.read_rows(model, path, target, reading) for path in (data, holdout))
        file = NativeFile(source, model, data, missing_value) if source else None
        outcome, content = run_repair(model, spec, rows, held, file, only=only or None, progress=steps)
    if native_out and content is not None:
        write_atomically(native_out, content)
    outcome.model.save(output)
    options.echo_wrapped(str(outcome))
    if native_out:
        click.echo(printable(f"Wrote {native_out}, and its import {output}. The proofs are of that file."))
    elif NOTE in model.notes and outcome.changes:
        click.echo(printable(f"Wrote {output}. The proofs are of that model, and not of the one that was imported."))
    else:
        click.echo(printable(f"Wrote {output}."))
    return outcome.result.exit_status
