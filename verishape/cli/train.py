"""`verishape train`: from a table to a model file."""

import dataclasses
import os
import warnings
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import verishape
from verishape.cli.options import read_rows
from verishape.cli.progress import progress
from verishape.cli.reading import reading_options, say_how_read
from verishape.cli.train_flags import learner_arguments, learner_options, refuse_unranked_classes
from verishape.errors import InputError
from verishape.files import refuse_overwriting, refuse_same_outputs, write_atomically
from verishape.model import NO_LABEL, Model, Rows
from verishape.model.describe import size_text
from verishape.model.guarantee import guarantee_lines
from verishape.model.wording import counted, label_text, printable
from verishape.spec import load_spec
from verishape.tables import ReadOptions, TrainingTable, load_rows, read_table, remember_reading
from verishape.tables.unsuitable import IdentifierWarning

if TYPE_CHECKING:
    from verishape.learn.enforcement import Enforcement
    from verishape.learn.shapes.size_path import SizeStep

ESTIMATORS = {"shapes": "ShapeClassifier", "local": "LocalEnsembleClassifier"}


@click.command()
@click.argument("data", metavar="DATA")
@click.option("--target", required=True, metavar="COLUMN", help="The label column, by name or number, or 'last'.")
@click.option("--model", "learner", type=click.Choice(list(ESTIMATORS)), default="shapes", show_default=True)
@click.option("-o", "--output", required=True, type=click.Path(dir_okay=False), help="The model file to write.")
@click.option(
    "--enforce", metavar="SPEC", help="Train until the spec's class, monotone and invariant claims are proved."
)
@click.option(
    "--formulas",
    type=click.Choice(["auto", "none"]),
    default="none",
    show_default=True,
    help="Search for differences, products and ratios of features. Those of an enforced spec are always on offer.",
)
@click.option("--holdout", metavar="SHARE|FILE", help="Rows to test on: a share of DATA such as 0.2, or another table.")
@click.option("--holdout-out", metavar="FILE", help="Write the held-out share here as CSV, for audit --holdout.")
@click.option("--training-out", metavar="FILE", help="Write the other rows here as CSV, for audit --data.")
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
    formulas: str,
    holdout: str | None,
    holdout_out: str | None,
    training_out: str | None,
    seed: int,
    size_path: bool,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Train a shape composition or a local ensemble on DATA, and print each class's errors."""
    arguments = learner_arguments(learner, flags) | {"formulas": formulas}
    if size_path and learner != "shapes":
        raise click.UsageError("--size-path goes with --model shapes.")
    share = _share(holdout)
    if (holdout_out or training_out) and not share:
        raise click.UsageError("--holdout-out and --training-out go with --holdout SHARE.")
    refuse_same_outputs(output, holdout_out, training_out)
    for path in filter(None, (output, holdout_out, training_out)):
        refuse_overwriting(path, data, enforce, holdout)
    spec = None if enforce is None else load_spec(enforce)
    table = read_table(data, reading, target=target)
    say_how_read(table.source.name, table.notes)
    refuse_unranked_classes(arguments, table.classes)
    held = _held_out(table, share, seed)
    parts = {path: table.as_csv(rows) for path, rows in ((holdout_out, held), (training_out, ~held)) if path}
    frame, labels, testing = table.features, table.labels, held[table.labelled]
    training = frame[~testing], labels[~testing]
    with progress("Training") as status, warnings.catch_warnings():
        warnings.simplefilter("ignore", IdentifierWarning)  # reading has named them, with the flag to use
        estimator = getattr(verishape, ESTIMATORS[learner])(**arguments, spec=spec, random_state=seed, verbose=status)
        model = remember_reading(estimator.fit(*training).model_, table)
        steps = estimator.size_path(*training) if size_path else None
    tested = (
        load_rows(model, (frame[testing], labels[testing])) if share else _test_table(model, holdout, table, reading)
    )
    model.save(output)
    for path, text in parts.items():
        write_atomically(path, text)
    blocks = [_summary(model, output, *parts), _errors(model, load_rows(model, training), tested)]
    blocks += guarantee_lines(model)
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


def _held_out(table: TrainingTable, share: float, seed: int) -> np.ndarray:
    """A mask of this share of each class's rows, and of those with no label, which an audit must count too."""
    held, random = np.zeros(len(table.indices), bool), np.random.default_rng(seed)
    for index in [*range(len(table.classes)), NO_LABEL] if share else ():
        rows = np.flatnonzero(table.indices == index)
        count = round(share * len(rows))
        if index != NO_LABEL and not 0 < count < len(rows):
            raise InputError(
                f"--holdout {share:g} cannot split the {counted(len(rows), 'row')} of "
                f"{label_text(table.classes[index])} so that some are trained on and some are tested."
            )
        held[random.choice(rows, count, replace=False)] = True
    return held


def _test_table(model: Model, path: str | None, trained_on: TrainingTable, reading: ReadOptions) -> Rows | None:
    """The labelled rows of `--holdout FILE`, which may have a rare category that the training table lacks."""
    rows = read_rows(model, path, model.target, dataclasses.replace(reading, unseen_as_missing=True))
    if rows is not None and rows.digest == trained_on.source.digest:
        raise InputError(f"{path}: these are the training rows, so they say nothing about new ones.")
    return None if rows is None else rows.take(rows.labelled)


def _summary(model: Model, output: str, *tables: str) -> str:
    used = f"{len(model.used_features)} of {counted(len(model.features), 'feature')}"
    also = f"\nWrote the rows to {printable(' and '.join(tables))}." if tables else ""
    return f"Wrote {printable(output)}: {size_text(model)}, on {used}.{also}"


def _errors(model: Model, trained: Rows, tested: Rows | None) -> str:
    from verishape.learn.error_bound import ErrorBound

    def counts(rows: Rows) -> list[ErrorBound]:
        wrong = model.decide(rows.values) != rows.labels
        by_class = [wrong[rows.labels == index] for index in range(len(model.classes))]
        return [ErrorBound.of(part) for part in (*by_class, wrong)]

    def cells(bounds: list[ErrorBound]) -> list[str]:
        return [f"{b.errors:,} of {b.rows:,} ({b.errors / b.rows:.1%})" if b.rows else "no rows" for b in bounds]

    total = "both" if len(model.classes) == 2 else "all"
    columns = [["class", *map(label_text, model.classes), total], ["training errors", *cells(counts(trained))]]
    if tested is None:
        return f"{_table(columns)}\n\nTraining errors promise nothing about new rows. --holdout 0.2 measures those."
    columns.append(["held-out errors", *cells(bounds := counts(tested))])
    columns.append([f"at most, with {bounds[0].confidence:.0%} confidence", *(b.upper_text for b in bounds)])
    return _table(columns)


def _enforced(enforcement: "Enforcement", model: Model, tested: Rows | None) -> str:
    if tested is None or not enforcement.rounds:
        return str(enforcement)
    before, after = (np.mean(m.decide(tested.values) == tested.labels) for m in (enforcement.unconstrained, model))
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
