"""`verishape check`: whether a folder's verdicts, gate and reports stand."""

import click

from verishape.checker.folder import ProofFolder
from verishape.checking import check_whole_folder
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
    """Re-check the proofs, counterexamples, gate and reports in DIR, without a solver.

    Exit status: 0 if all that is recorded stands, whether it is good or bad; 1 if something does not.
    """
    folder = ProofFolder(path)
    paths: dict[TableRole, str | None] = {"data": data, "holdout": holdout}
    tables = {role: options.read_rows(folder.bound.given_model, file, target, reading) for role, file in paths.items()}
    answer = check_whole_folder(folder, {role: rows for role, rows in tables.items() if rows is not None})
    for entry in answer.entries:
        click.echo(options.paint(f"{entry.word:<10}", _TONES[entry.word]) + entry.text)
    click.echo(f"\n{answer.summary}")
    return answer.exit_status
