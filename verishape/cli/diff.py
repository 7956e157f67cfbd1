"""`verishape diff`: what changes from one model to another."""

from pathlib import Path

import click

from verishape.adapters import as_model
from verishape.checker.comparison import COMPARISON_FILES
from verishape.claims.model_pairs import aligned
from verishape.cli import options
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.compare.models import compare, comparison_folder
from verishape.files import refuse_overwriting, refuse_same_outputs, write_atomically
from verishape.folders import MANIFEST
from verishape.report.markdown import comment
from verishape.report.views import result_blocks, result_text
from verishape.tables import ReadOptions


@click.command()
@click.argument("old_path", metavar="OLD")
@click.argument("new_path", metavar="NEW")
@click.argument("spec", metavar="SPEC")
@click.option("--data", metavar="FILE", help="Rows, to count and describe those that change.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Count who gains and who loses by this column. Repeatable.")
@click.option("--proofs", metavar="DIR", help="Write certificates here, for 'verishape check'.")
@click.option("--markdown", metavar="FILE", help="Write a summary for a pull request.")
@click.option("--plot", metavar="FILE", help="Draw the first regions, as .png, .svg or .pdf.")
@options.json_option
@options.timeout_option
@options.target_option
@reading_options
def command(
    old_path: str,
    new_path: str,
    spec: str,
    data: str | None,
    by: tuple[str, ...],
    proofs: str | None,
    markdown: str | None,
    plot: str | None,
    json_path: str | None,
    timeout: float | None,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Prove that OLD and NEW decide alike in SPEC's domain, or find where they do not.

    Exit status: 0 if they decide alike; 1 if a decision changes; 3 if that is undecided.
    """
    for output in filter(None, (markdown, plot, json_path)):
        refuse_overwriting(output, old_path, new_path, spec, data)
    inside = [Path(proofs, name) for name in (*COMPARISON_FILES, MANIFEST)] if proofs else []
    refuse_same_outputs(markdown, plot, json_path, proofs, *inside)
    folder = comparison_folder(proofs, old_path, new_path, spec, data) if proofs else None
    if plot:
        from verishape.maps import sheets

        sheets.picture_format(plot)
    old, new = as_model(old_path, data), as_model(new_path, data)
    rows = options.read_rows(aligned(old, new)[0], data, target, reading)
    with progress("Comparing") as say:
        result = compare(old, new, spec, data=rows, by=by or None, timeout=timeout, folder=folder, progress=say)
    options.echo_wrapped(result_text(result, options.paint))
    if json_path:
        result.save(json_path)
    if markdown:
        write_atomically(markdown, comment(result_blocks(result)))
    if plot and result.diff:
        sheets.save_figure(result.diff.plot(), plot)
    return result.exit_status
