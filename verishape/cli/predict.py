"""`verishape predict`: a CSV of predictions."""

import re

import click

from verishape.adapters import as_model
from verishape.cli.reading import reading_options, say_how_read
from verishape.errors import InputError
from verishape.files import refuse_overwriting, write_atomically
from verishape.model import Model, Rows
from verishape.model.explain import explain_rows
from verishape.tables import ReadOptions, load_inputs
from verishape.tables.formats import csv_text

# What a spreadsheet would run as a formula. A signed number, or a sign on its own, is harmless.
_FORMULA = re.compile(r"\s*(?:[=@]|[+-](?![\d.,]*(?:[eE][+-]?\d+)?\s*\Z))")
NamedCells = tuple[str, list[str]]


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@click.option("--probabilities", is_flag=True, help="Add each class's probability, if the model is calibrated.")
@click.option("--explain", is_flag=True, help="Add the shapes or the local model behind each prediction.")
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before text that a spreadsheet would run.")
@click.option("--target", metavar="COLUMN", help="The label column, which is ignored, if the model's name differs.")
@click.option("-o", "--output", metavar="FILE", help="Write the CSV here, not to standard output.")
@reading_options
def command(
    model_path: str,
    data: str,
    probabilities: bool,
    explain: bool,
    verbatim: bool,
    target: str | None,
    output: str | None,
    reading: ReadOptions,
) -> int:
    """Predict each row of DATA, as CSV with the columns prediction and score.

    The score is that of the model's second class, and no probability.
    """
    if output:
        refuse_overwriting(output, model_path, data)
    model = as_model(model_path, data)
    if probabilities and model.calibration is None:
        raise InputError(f"{model_path}: this model has no calibration, so it gives scores but no probabilities.")
    rows, ids = load_inputs(model, data, target=target, options=reading)
    say_how_read(rows.name, rows.notes)
    as_text = str if verbatim else _inert
    own = _predictions(model, rows, probabilities=probabilities)
    if explain:
        own.append(("explanation", [explanation.line() for explanation in explain_rows(model, rows.values)]))
    taken = {name for name, _ in own}
    columns = [(f"{name} (id)" if name in taken else name, cells) for name, cells in ids.items()] + own
    lines = zip(*(cells if name == "score" else map(as_text, cells) for name, cells in columns), strict=True)
    text = csv_text([[as_text(name) for name, _ in columns], *lines])
    if output:
        write_atomically(output, text)
    else:
        click.echo(text.encode(), nl=False)
    return 0


def _predictions(model: Model, rows: Rows, *, probabilities: bool) -> list[NamedCells]:
    labels, scores = [str(label) for label in model.classes], model.scores(rows.values)
    columns = [
        ("prediction", [labels[side] for side in model.fires(rows.values).tolist()]),
        ("score", list(map(repr, scores.tolist()))),
    ]
    if probabilities:
        for label, shares in zip(labels, model.probabilities(scores).T, strict=True):
            columns.append((f"probability_{label}", [f"{share:.6g}" for share in shares.tolist()]))
    return columns


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
