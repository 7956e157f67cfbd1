"""verishape import"""

import csv

import click

from verishape.adapters import import_model
from verishape.adapters.rows import read_frame
from verishape.cli.reading import reading_options
from verishape.errors import InputError
from verishape.files import refuse_overwriting
from verishape.model.imported import NOTE
from verishape.model.wording import counted
from verishape.tables import ReadOptions
from verishape.tables.labels import typed_labels


@click.command("import")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write the model.")
@click.option("--data", metavar="TABLE", help="Rows that the model takes: they settle its columns, and test it.")
@click.option("--feature-names", metavar="A,B,...", help="The features' names in order, in place of the file's.")
@click.option("--categories", multiple=True, metavar="FEATURE=A,B,...", help="What a feature's codes 0, 1, ... mean.")
@click.option("--classes", metavar="FIRST,SECOND", help="What the classes 0 and 1 are called in your data.")
@click.option("--target", metavar="COLUMN", help="The label column of your data.")
@click.option("--missing-value", type=float, metavar="NUMBER", help="XGBoost: the number that you pass as missing=.")
@click.option("--rounds", type=int, metavar="N", help="XGBoost: how many boosting rounds you predict with.")
@reading_options
def command(
    file: str,
    output: str,
    data: str | None,
    feature_names: str | None,
    categories: tuple[str, ...],
    classes: str | None,
    target: str | None,
    missing_value: float | None,
    rounds: int | None,
    reading: ReadOptions,
) -> int:
    """Convert an XGBoost file (.json, .ubj) or a LightGBM text file to a model, and test it against the library."""
    if unnamed := [entry for entry in categories if "=" not in entry]:
        raise InputError(f"--categories takes FEATURE=A,B,..., not {unnamed[0]!r}.")
    refuse_overwriting(output, file, data)
    model = import_model(
        file,
        data=None if data is None else read_frame(data, reading),
        feature_names=None if feature_names is None else _items(feature_names),
        categories={name: _items(values) for name, _, values in (entry.partition("=") for entry in categories)},
        classes=None if classes is None else typed_labels(_items(classes)),
        target=target,
        missing_value=missing_value,
        rounds=rounds,
    )
    model.save(output)
    note, boxes = model.notes[NOTE], model.experts[0].boxes
    trees, features = counted(len({box.tree for box in boxes}), "tree"), counted(len(model.features), "feature")
    click.echo(f"Wrote {output}: {trees} as {len(boxes):,} boxes on {features}, for the classes {list(model.classes)}.")
    rows = f", and on {note['tested_rows']:,} of your rows" if "tested_rows" in note else ""
    click.echo(f"It agrees with {note['library']} {note['version']} on {note['tested_inputs']:,} test inputs{rows}.")
    click.echo(f"Native scores lie within {model.rounding:.2g} of the model's, and proofs allow for that.")
    for assumption in note["assumptions"]:
        click.echo(f"Every result will say: {assumption}")
    return 0


def _items(text: str) -> list[str]:
    """An item that holds a comma goes in double quotes, as in a CSV."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]
