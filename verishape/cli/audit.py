"""`verishape audit`: proofs, coverage and tests, with every report."""

from pathlib import Path
from typing import Any

import click

from verishape.adapters import as_model
from verishape.auditing.provenance import AuditSettings
from verishape.auditing.run import AuditRun
from verishape.checker.certificates import TABLE_FILES
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.report.views import result_text
from verishape.spec import bind


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec", metavar="SPEC")
@click.option("--data", metavar="FILE", help="The table behind the model: for support, gaps and maps.")
@click.option("--holdout", metavar="FILE", help="A table that the model has not seen: for rates and performance.")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder to write.")
@click.option("--pdf", is_flag=True, help="Write report.pdf too, with a sign-off block. Needs the 'pdf' extra.")
@click.option("--no-rows", "keep_rows", flag_value=False, default=True, help="Leave data rows out of every file.")
@click.option("--seed", type=click.IntRange(0), default=0, metavar="N", help="The tests' seed.  [default: 0]")
@options.only_option
@options.timeout_option
@options.engine_option
@options.jobs_option
@options.dask_option
@options.target_option
@reading_options
def command(
    model_path: str,
    spec: str,
    data: str | None,
    holdout: str | None,
    output: str,
    only: tuple[str, ...],
    jobs: int | None,
    dask: str | None,
    **flags: Any,
) -> int:
    """Verify, map and test MODEL against SPEC, and write the proofs and reports, whether or not the gate passes.

    Exit status: 0 the gate passes; 1 it fails; 3 something is unknown or vacuous.
    """
    settings, bound = AuditSettings(only=only or None, **flags), bind(spec, as_model(model_path, data))
    rows, held = (
        options.read_rows(bound.given_model, path, settings.target, settings.reading) for path in (data, holdout)
    )
    with options.workers(jobs, dask) as count, progress("Auditing") as say:
        result = AuditRun(bound, rows, held, settings).write(output, model_source=model_path, jobs=count, progress=say)
    options.echo_wrapped(result_text(result, options.paint))
    click.echo(f"Report: {Path(output, 'report.html')}")
    if any(Path(output, name).exists() for name in TABLE_FILES.values()):
        click.echo("The folder holds the table's rows, for 'check'. --no-rows leaves them out.")
    return result.exit_status
