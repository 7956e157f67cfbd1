"""`verishape check`: whether a folder's verdicts, gate and reports stand."""

from pathlib import Path

import click

from verishape.checking import check_any_folder
from verishape.cli import options
from verishape.cli.reading import reading_options
from verishape.result.audit import TableRole
from verishape.tables import ReadOptions

_TONES = {"stands": "good", "unchecked": "warn", "REJECTED": "bad"}


@click.command()
@click.argument("path", metavar="DIR")
@click.option("--data", metavar="FILE", help="Your table, to confirm that it is the one that was judged.")
@click.option("--holdout", metavar="FILE", help="Likewise your held-out table.")
@options.target_option
@reading_options
def command(path: str, data: str | None, holdout: str | None, target: str | None, reading: ReadOptions) -> int:
    """Re-check the proofs, counterexamples, gate and reports in DIR, and an export's code, without a solver.

    Exit status: 0 if all that is recorded stands, whether it is good or bad; 1 if something does not.
    """
    files: dict[TableRole, str | None] = {"data": data, "holdout": holdout}
    answer = check_any_folder(Path(path), lambda model, role: options.read_rows(model, files[role], target, reading))
    for entry in answer.entries:
        click.echo(options.paint(f"{entry.word:<10}", _TONES[entry.word]) + entry.text)
    click.echo(f"\n{answer.summary}")
    return answer.exit_status
