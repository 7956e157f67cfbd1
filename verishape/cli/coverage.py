"""`verishape coverage`: where a model acts without data."""

import click

from verishape.adapters import as_model
from verishape.cli.options import json_option, paint, read_rows, target_option, timeout_option
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options
from verishape.data_coverage.run import run_coverage
from verishape.files import refuse_overwriting, refuse_same_outputs
from verishape.report.text import text_of
from verishape.report.views import result_blocks
from verishape.spec import bind
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("spec_path", metavar="SPEC")
@click.option("--data", required=True, metavar="FILE", help="The table that the model was trained on.")
@click.option(
    "--holdout", metavar="FILE", help="A second table, such as test or production rows, to count in the gaps."
)
@click.option("--plot", metavar="FILE", help="Draw the maps, as .png, .svg or .pdf.")
@click.option(
    "--feature", "features", multiple=True, metavar="NAME", help="A feature or formula for an axis of the one map."
)
@click.option("--full", is_flag=True, help="List every gap, tail and shape, not only the first.")
@json_option
@timeout_option
@target_option
@reading_options
def command(
    model_path: str,
    spec_path: str,
    data: str,
    holdout: str | None,
    plot: str | None,
    features: tuple[str, ...],
    full: bool,
    json_path: str | None,
    timeout: float | None,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Find where MODEL acts without data, within the domain of SPEC.

    Exit status 1 if SPEC has fail_on_risky_gaps and there is a risky gap that it does not accept.
    """
    for output in filter(None, (json_path, plot)):
        refuse_overwriting(output, model_path, spec_path, data, holdout)
    refuse_same_outputs(json_path, plot)
    if features and not plot:
        raise click.UsageError("--feature is for the picture. Add --plot FILE.")
    model = as_model(model_path, data)
    if plot:
        from verishape.maps import MapContext, checked_axes, picture_format, save_figure

        picture_format(plot)
        if features:
            bound = bind(spec_path, model)
            checked_axes(MapContext(bound.model, bound), features)
    rows, other = (read_rows(model, path, target, reading) for path in (data, holdout))
    assert rows is not None
    with progress("Coverage") as report:
        result = run_coverage(model, spec_path, rows, other=other, timeout=timeout, progress=report)
    assert result.coverage
    if json_path:
        result.save(json_path)
    if plot:
        save_figure(result.coverage.plot(features=features or None), plot)
    click.echo(text_of(result_blocks(result, full=full), paint))
    return result.exit_status
