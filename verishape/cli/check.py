"""`verishape check`: whether the verdicts in a folder stand."""

import click

from verishape.checker import check_folder
from verishape.model.wording import printable


@click.command()
@click.argument("folder", metavar="DIR")
def command(folder: str) -> int:
    """Re-check the proofs and replay the counterexamples in DIR, without a solver.

    Exit status: 0 if every recorded verdict stands, whether it is good or bad; 1 if one does not.
    """
    checked = check_folder(folder)
    for entry in checked:
        unchecked = entry.verdict is None if entry.stands else entry.evidence_absent
        word = click.style("stands    ", fg="green") if entry.stands else click.style("REJECTED  ", fg="red", bold=True)
        word = click.style("unchecked ", fg="yellow") if unchecked else word
        subject = "" if entry.id is None else f"{entry.id} ({entry.verdict}): " if entry.verdict else f"{entry.id}: "
        click.echo(word + printable(subject + entry.detail))
    rejected = sum(not entry.stands for entry in checked)
    click.echo(f"\n{rejected:,} of {len(checked):,} not confirmed." if rejected else "\nEvery recorded verdict stands.")
    return 1 if rejected else 0
