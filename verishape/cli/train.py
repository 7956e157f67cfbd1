"""`verishape train`: from a table to a model file."""

import dataclasses
import os
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import verishape
from verishape.cli.options import read_rows
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options, say_how_read
from verishape.cli.train_flags import learner_arguments, learner_options
from verishape.errors import InputError
from verishape.files import refuse_overwriting
from verishape.model import Model, Rows
from verishape.model.describe import size_text
from verishape.model.wording import counted, label_text, printable
from verishape.spec import load_spec
from verishape.tables import ReadOptions, read_table, remember_reading

if TYPE_CHECKING:
    import pandas as pd

    from verishape.learn.enforcement import Enforcement
    from verishape.learn.shapes.path import SizeStep

ESTIMATORS = {"shapes": "ShapeClassifier", "local": "LocalEnsembleClassifier"}


@click.command()
@click.argument("data", metavar="DATA")
@click.option("--target", required=True, metavar="COLUMN", help="The label column. It must hold two values.")
@click.option("--model", "learner", type=click.Choice(list(ESTIMATORS)), default="shapes", show_default=True)
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False), help="The model file to write.")
@click.option(
    "--enforce", metavar="SPEC", help="Train until the spec's class, monotone and invariant claims are proved."
)
@click.option("--holdout", metavar="SHARE|FILE", help="Rows to test on: a share of DATA such as 0.2, or another table.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="The random seed.  [default: 0]"
)
@click.option("--size-path", is_flag=True, help="Shapes: also print the validated accuracy at each number of shapes.")
@learner_options
@reading_options
def command(
    data: str,
    target: str,
    learner: str,
    output: str,
    enforce: str | None,
    holdout: str | None,
    seed: int,
    size_path: bool,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Train a shape composition or a local ensemble on DATA, and print each class's errors."""
    arguments = learner_arguments(learner, flags)
    if size_path and learner != "shapes":
        raise click.UsageError("--size-path goes with --model shapes.")
    refuse_overwriting(output, data, enforce, holdout)
    spec, share = None if enforce is None else load_spec(enforce), _share(holdout)
    table = read_table(data, reading, target=target)
    say_how_read(table.source.name, table.notes)
    frame, labels = table.features, table.labels
    held = _held_out(labels, share, seed)
    with progress("Training") as status:
        estimator = getattr(verishape, ESTIMATORS[learner])(**arguments, spec=spec, random_state=seed, verbose=status)
        model = remember_reading(estimator.fit(frame[~held], labels[~held]).model_, table)
        steps = estimator.size_path(frame[~held], labels[~held]) if size_path else None
    # Any split may leave a rare category out of training.
    lenient = dataclasses.replace(reading, unseen_as_missing=True)
    tested = _rows(model, frame[held], labels[held]) if share else read_rows(model, holdout, model.target, lenient)
    tested = None if tested is None else tested.take(tested.labelled)
    if tested is not None and tested.digest == table.source.digest:
        raise InputError(f"{holdout}: these are the training rows, so they say nothing about new ones.")
    model.save(output)
    blocks = [_summary(model, output), _errors(model, _rows(model, frame[~held], labels[~held]), tested)]
    blocks += [_size_path(steps)] if steps else []
    blocks += [_enforced(estimator.enforcement_, model, tested)] if estimator.enforcement_ else []
    click.echo("\n\n".join(blocks))
    return 0


def _share(holdout: str | None) -> float:
    """The share of the rows to hold out: 0 if they come from a file, or there are none."""
    if holdout is None or os.path.exists(holdout):
        return 0.0
    try:
        if 0 < (share := float(holdout)) < 1:
            return share
    except ValueError:
        pass
    raise InputError(f"--holdout takes a share between 0 and 1, such as 0.2, or a file. {holdout!r} is neither.")


def _held_out(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """This share of each class's rows."""
    held, random = np.zeros(len(labels), bool), np.random.default_rng(seed)
    for label in np.unique(labels).tolist() if share else ():
        rows = np.flatnonzero(labels == label)
        if not 0 < (count := round(share * len(rows))) < len(rows):
            raise InputError(
                f"--holdout {share:g} cannot split the {counted(len(rows), 'row')} of {label_text(label)} "
                "so that some are trained on and some are tested."
            )
        held[random.choice(rows, count, replace=False)] = True
    return held


def _rows(model: Model, frame: "pd.DataFrame", labels: np.ndarray) -> Rows:
    return Rows(model.encode(frame), (labels == model.classes[1]).astype(int))


def _summary(model: Model, output: str) -> str:
    used = f"{len(model.used_features)} of {counted(len(model.features), 'feature')}"
    return f"Wrote {printable(output)}: {size_text(model)}, on {used}."


def _errors(model: Model, trained: Rows, tested: Rows | None) -> str:
    from verishape.learn.error_bound import ErrorBound

    def counts(rows: Rows) -> list[ErrorBound]:
        wrong = model.fires(rows.values) != rows.labels
        return [ErrorBound.of(part) for part in (wrong[rows.labels == 0], wrong[rows.labels == 1], wrong)]

    def cells(bounds: list[ErrorBound]) -> list[str]:
        return [f"{b.errors:,} of {b.rows:,} ({b.errors / b.rows:.1%})" if b.rows else "no rows" for b in bounds]

    columns = [["class", *map(label_text, model.classes), "both"], ["training errors", *cells(counts(trained))]]
    if tested is None:
        return f"{_table(columns)}\n\nTraining errors promise nothing about new rows. --holdout 0.2 measures those."
    columns.append(["held-out errors", *cells(bounds := counts(tested))])
    columns.append([f"at most, with {bounds[0].confidence:.0%} confidence", *(b.upper_text for b in bounds)])
    return _table(columns)


def _enforced(enforcement: "Enforcement", model: Model, tested: Rows | None) -> str:
    if tested is None or not enforcement.repaired:
        return str(enforcement)
    before, after = (np.mean(m.fires(tested.values) == tested.labels) for m in (enforcement.unconstrained, model))
    return f"{enforcement}\nHeld-out accuracy: {before:.2%} without the spec, {after:.2%} with it."


def _size_path(steps: list["SizeStep"]) -> str:
    return _table(
        [
            ["shapes", *(str(step.shapes) for step in steps)],
            ["accuracy", *(f"{step.accuracy:.1%}" for step in steps)],
            ["balanced accuracy", *(f"{step.balanced_accuracy:.1%}" for step in steps)],
            ["AUC", *(f"{step.auc:.3f}" for step in steps)],
        ]
    )


def _table(columns: list[list[str]]) -> str:
    first, *others = columns
    padded = [[cell.ljust(max(map(len, first))) for cell in first]]
    padded += [[cell.rjust(max(map(len, column))) for cell in column] for column in others]
    return "\n".join("   ".join(row) for row in zip(*padded, strict=True))
