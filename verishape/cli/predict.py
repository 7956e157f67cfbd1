"""`verishape predict`: a CSV of predictions."""

from collections.abc import Callable

import click

from verishape.adapters import as_model
from verishape.cli.reading import reading_options, say_how_read
from verishape.errors import InputError
from verishape.files import csv_text, inert_in_spreadsheets, refuse_overwriting, write_atomically
from verishape.model import Model, Rows
from verishape.model.explain import explain_rows
from verishape.model.wording import counted
from verishape.spec import BoundSpec, bind
from verishape.spec.scope import reasons_outside
from verishape.tables import ReadOptions, load_inputs


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.argument("data", metavar="DATA")
@click.option("--probabilities", is_flag=True, help="Add each class's probability, if the model is calibrated.")
@click.option("--explain", is_flag=True, help="Add the shapes or the local model behind each prediction.")
@click.option("--spec", "spec_path", metavar="SPEC", help="Add whether its proofs speak of each row, and if not, why.")
@click.option("--verbatim", is_flag=True, help="Put no apostrophe before text that a spreadsheet would run.")
@click.option("--target", metavar="COLUMN", help="The label column, which is ignored, if the model's name differs.")
@click.option("-o", "--output", metavar="FILE", help="Write the CSV here, not to standard output.")
@reading_options
def command(
    model_path: str,
    data: str,
    probabilities: bool,
    explain: bool,
    spec_path: str | None,
    verbatim: bool,
    target: str | None,
    output: str | None,
    reading: ReadOptions,
) -> int:
    """Predict each row of DATA, as CSV with the columns prediction and score.

    The score is that of the second of two classes, or of the predicted one of more, and no probability.
    A regressor predicts its score. With --spec, the columns inside and reason say which rows its proofs speak of.
    """
    if output:
        refuse_overwriting(output, model_path, data, *filter(None, [spec_path]))
    model = as_model(model_path, data)
    bound = None if spec_path is None else bind(spec_path, model)
    if probabilities and (model.calibration is None or not model.classes):
        raise InputError(f"{model_path}: this model has no calibration, so it gives scores but no probabilities.")
    rows, ids = load_inputs(model, data, target=target, options=reading)
    say_how_read(rows.name, rows.notes)
    as_text = str if verbatim else inert_in_spreadsheets
    own = _predictions(model, rows, as_text, probabilities=probabilities)
    if bound:
        own |= _scope(bound, rows, as_text)
    if explain:
        own["explanation"] = [as_text(explanation.line()) for explanation in explain_rows(model, rows.values)]
    columns = {f"{name} (id)" if name in own else name: list(map(as_text, cells)) for name, cells in ids.items()} | own
    text = csv_text([map(as_text, columns), *zip(*columns.values(), strict=True)])
    if output:
        write_atomically(output, text)
    else:
        click.echo(text.encode(), nl=False)
    return 0


def _predictions(
    model: Model, rows: Rows, as_text: Callable[[str], str], *, probabilities: bool
) -> dict[str, list[str]]:
    """The cells of each column, by its name."""
    scores = list(map(repr, model.scores(rows.values).tolist()))
    if not model.classes:
        return {"prediction": scores, "score": scores}
    labels, class_scores = [as_text(str(label)) for label in model.classes], model.class_scores(rows.values)
    columns = {"prediction": [labels[index] for index in model.rule.decide(class_scores).tolist()], "score": scores}
    if probabilities:
        shares = model.probabilities(class_scores if len(labels) > 2 else class_scores[:, 1])
        for label, column in zip(model.classes, shares.T.tolist(), strict=True):
            columns[f"probability_{label}"] = [f"{share:.6g}" for share in column]
    return columns


def _scope(bound: BoundSpec, rows: Rows, as_text: Callable[[str], str]) -> dict[str, list[str]]:
    reasons = reasons_outside(bound, (bound.widened(rows) or rows).values)
    if outside := sum(map(bool, reasons)):
        click.echo(f"Outside the spec, where nothing is proved: {outside:,} of {counted(len(rows), 'row')}.", err=True)
    return {"inside": ["false" if reason else "true" for reason in reasons], "reason": list(map(as_text, reasons))}
