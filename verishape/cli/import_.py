"""verishape import"""

import csv
from collections.abc import Iterator
from typing import Any

import click

from verishape.adapters import import_model
from verishape.adapters.native_files import is_verishape_file
from verishape.adapters.rows import read_frame
from verishape.cli.reading import reading_options
from verishape.errors import InputError
from verishape.files import refuse_overwriting
from verishape.model import Model, load_model
from verishape.model.imported import NOTE
from verishape.model.wording import counted, label_text, printable
from verishape.tables import ReadOptions
from verishape.tables.labels import typed_labels


@click.command("import")
@click.argument("file")
@click.option("-o", "--output", required=True, metavar="FILE", help="Where to write the model.")
@click.option("--cutoff", type=float, metavar="PROBABILITY", help="From which probability the second class is given.")
@click.option("--data", metavar="TABLE", help="Rows that the model takes: they settle its columns, and test it.")
@click.option("--feature-names", metavar="A,B,...", help="The features' names in order, in place of the file's.")
@click.option("--categories", multiple=True, metavar="FEATURE=A,B,...", help="What a feature's codes 0, 1, ... mean.")
@click.option("--classes", metavar="FIRST,SECOND,...", help="What the classes 0, 1, ... are called in your data.")
@click.option("--target", metavar="COLUMN", help="The label column of your data.")
@click.option("--missing-value", type=float, metavar="NUMBER", help="XGBoost: the number that you pass as missing=.")
@click.option("--rounds", type=int, metavar="N", help="XGBoost: how many boosting rounds you predict with.")
@reading_options
def command(file: str, output: str, cutoff: float | None, reading: ReadOptions, **hints: Any) -> int:
    """Convert an XGBoost, LightGBM or CatBoost file to a model, and test it against the library.

    FILE may also be a verishape model, to give it another --cutoff.
    """
    refuse_overwriting(output, file, hints["data"])
    if cutoff is not None and not 0 < cutoff < 1:
        raise InputError(f"--cutoff is a probability between 0 and 1, such as 0.2, not {cutoff:g}.")
    is_ours = is_verishape_file(file)
    model = _loaded(file, hints) if is_ours else _imported(file, reading, **hints)
    if cutoff is not None:
        model = model.with_cutoff(probability=cutoff)
    model.save(output)
    click.echo(printable(f"Wrote {output}: {_summary(model)}."))
    if cutoff is not None:
        predicted = label_text(model.classes[1])
        click.echo(
            printable(f"It predicts {predicted} from a probability of {cutoff:g}, a score of {model.cutoff:.6g}.")
        )
    for line in () if is_ours else _account(model):
        click.echo(printable(line))
    return 0


def _loaded(file: str, hints: dict[str, Any]) -> Model:
    if given := [name for name, value in hints.items() if value not in (None, ())]:
        flag = given[0].replace("_", "-")
        raise InputError(f"{file} is a verishape model, which records all that --{flag} could say. It takes --cutoff.")
    return load_model(file)


def _imported(
    file: str,
    reading: ReadOptions,
    data: str | None,
    feature_names: str | None,
    categories: tuple[str, ...],
    classes: str | None,
    **others: Any,
) -> Model:
    if unnamed := [entry for entry in categories if "=" not in entry]:
        raise InputError(f"--categories takes FEATURE=A,B,..., not {unnamed[0]!r}.")
    return import_model(
        file,
        data=None if data is None else read_frame(data, reading),
        feature_names=None if feature_names is None else _items(feature_names),
        categories={name: _items(values) for name, _, values in (entry.partition("=") for entry in categories)},
        classes=None if classes is None else typed_labels(_items(classes)),
        **others,
    )


def _summary(model: Model) -> str:
    terms = [term.words() for own in model.terms for term in own]
    parts = " and ".join(terms) if 0 < len(terms) <= 2 else counted(model.size, "term")
    purpose = f"for the classes {list(model.classes)}" if model.classes else "as a regressor"
    return f"{parts} on {counted(len(model.features), 'feature')}, {purpose}"


def _account(model: Model) -> Iterator[str]:
    """What the import tested, and what it assumed."""
    note = model.notes[NOTE]
    rows = f", and on {note['tested_rows']:,} of your rows" if "tested_rows" in note else ""
    yield f"It agrees with {note['library']} {note['version']} on {note['tested_inputs']:,} test inputs{rows}."
    yield f"Native scores lie within {model.rounding:.2g} of the model's, and proofs allow for that."
    yield from (f"Every result will say: {assumption}" for assumption in note["assumptions"])


def _items(text: str) -> list[str]:
    """An item that holds a comma goes in double quotes, as in a CSV."""
    return [item for row in csv.reader(text.splitlines(), skipinitialspace=True) for item in row]
