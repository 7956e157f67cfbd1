"""`verishape verify`: a verdict for each property."""

from pathlib import Path
from typing import Any

import click

from verishape.adapters import as_model
from verishape.checker.certificates import PROOF_FILES
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.errors import InputError
from verishape.files import refuse_overwriting, refuse_same_outputs, write_atomically
from verishape.folders import MANIFEST
from verishape.prove import verify
from verishape.prove.verification import FaultWithResult
from verishape.report.sections.affected import affected_csv
from verishape.report.views import result_text
from verishape.result import Result
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec", metavar="SPEC")
@click.option("--data", metavar="FILE", help="Rows for robust, covered and rate properties, and for context.")
@click.option("--holdout", metavar="FILE", help="Rows that the model has not seen, for rates with a confidence.")
@options.only_option
@options.timeout_option
@options.total_timeout_option
@options.json_option
@click.option("--affected", metavar="FILE", help="List the data rows that each failure affects, as CSV.")
@click.option("--proofs", metavar="DIR", help="Write certificates here, for 'verishape check'.")
@click.option("--smtlib", metavar="DIR", help="Write each query here as standard SMT-LIB.")
@click.option("--second-opinion", is_flag=True, help="Put each proved property to cvc5 as well.")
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
    only: tuple[str, ...],
    json_path: str | None,
    affected: str | None,
    proofs: str | None,
    jobs: int | None,
    dask: str | None,
    target: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Prove or refute each property of SPEC for MODEL.

    Exit status: 0 all proved or met; 1 something refuted; 3 something unknown or vacuous.
    """
    if affected and not data:
        raise InputError("--affected lists rows of a table. Give one with --data.")
    for output in filter(None, (json_path, affected)):
        refuse_overwriting(output, model_path, spec, data, holdout)
    inside = [Path(proofs, name) for name in (*PROOF_FILES, MANIFEST) if name != "result.json"] if proofs else []
    refuse_same_outputs(json_path, affected, proofs, *inside)
    refuse_same_outputs(affected, Path(proofs, "result.json") if proofs else None)
    model = as_model(model_path, data)
    rows, held = (options.read_rows(model, path, target, reading) for path in (data, holdout))

    def report(result: Result) -> int:
        options.echo_wrapped(result_text(result, options.paint))
        if json_path:
            result.save(json_path)
        if affected:
            write_atomically(affected, affected_csv(result))
        return result.exit_status

    try:
        with options.workers(jobs, dask) as count, progress("Verifying") as say:
            result = verify(
                model,
                spec,
                data=rows,
                holdout=held,
                jobs=count,
                only=only or None,
                proofs=proofs,
                progress=say,
                **flags,
            )
    except FaultWithResult as fault:
        if fault.result is not None:
            report(fault.result)
        raise
    return report(result)
