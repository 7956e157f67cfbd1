"""`verishape show`: a model as rules."""

import click

from verishape.model import load_model
from verishape.model.describe import describe
from verishape.spec import bind


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option("--spec", metavar="SPEC", help="A spec whose domain gives the features their units.")
@click.option("--full", is_flag=True, help="List every shape and kernel centre.")
def command(model_path: str, spec: str | None, full: bool) -> int:
    """Print MODEL as rules."""
    model = load_model(model_path)
    click.echo(describe(model, units=bind(spec, model).units if spec else None, full=full))
    return 0
