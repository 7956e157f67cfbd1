"""`verishape show`: a model as rules, and as a picture."""

from functools import partial

import click

from verishape.adapters import as_model
from verishape.cli.options import read_rows, target_option
from verishape.cli.reading import reading_options
from verishape.files import refuse_overwriting
from verishape.model.describe import describe
from verishape.spec import bind
from verishape.spec.readable import readable_box
from verishape.tables import ReadOptions


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--spec", metavar="SPEC", help="A spec whose domain gives units, whole numbers and missing values.")
@click.option("--full", is_flag=True, help="List every shape and kernel centre.")
@click.option("--plot", metavar="FILE", help="Draw the model too, to a .png, .svg or .pdf file.")
@click.option("--data", metavar="DATA", help="Rows to draw in the picture.")
@click.option(
    "--feature", "features", multiple=True, metavar="NAME", help="A feature or formula for an axis of the one map."
)
@click.option("--no-maps", is_flag=True, help="Draw only the chart of the shapes, as for a slide.")
@target_option
@reading_options
def command(
    model_path: str,
    spec: str | None,
    full: bool,
    plot: str | None,
    data: str | None,
    features: tuple[str, ...],
    no_maps: bool,
    target: str | None,
    reading: ReadOptions,
) -> int:
    """Print MODEL as rules, or draw it."""
    if plot is None and (data or features or no_maps):
        raise click.UsageError("--data, --feature and --no-maps are for the picture. Add --plot FILE.")
    model = as_model(model_path, data)
    bound = None if spec is None else bind(spec, model)
    if plot is not None:
        from verishape.maps import picture_format, plot_model, save_figure

        picture_format(plot)
        refuse_overwriting(plot, model_path, spec, data)
        rows = read_rows(model, data, target, reading)
        save_figure(plot_model(model, data=rows, spec=spec, features=features or None, maps=not no_maps), plot)
    if bound is None:
        click.echo(describe(model, full=full))
    else:
        click.echo(describe(model, units=bound.units, full=full, readable=partial(readable_box, bound)))
    return 0
