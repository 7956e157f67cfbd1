"""The label column."""

import math
import warnings
from collections import Counter

import numpy as np

from verishape.errors import InputError, VerishapeWarning
from verishape.model import NO_LABEL, Label, Model
from verishape.model.model import find_label
from verishape.model.wording import counted
from verishape.tables.cells import TRUTHS, Reader, Texts
from verishape.tables.grid import listed, tidy
from verishape.tables.numbers import parse_number


def training_labels(reader: Reader, column: int) -> np.ndarray:
    """The two labels as Booleans, whole numbers, numbers or else texts. Rows with no label leave the grid."""
    grid, texts = reader.grid, reader.texts(column)
    present = [text for text in texts.distinct if not reader.is_gap(column, text)]
    labels = dict(zip(present, typed_labels(present), strict=True))
    counts: Counter[Label] = Counter()
    for text, count in zip(texts.distinct, texts.counts().tolist(), strict=True):
        if text in labels:
            counts[labels[text]] += count
    classes = [label for label, _ in counts.most_common()]
    if len(classes) < 2:
        found = f"only the label {classes[0]!r}" if classes else "no label"
        blank = len(texts.codes) - counts.total()
        gaps = f" An empty cell is a gap, not a label, and there are {blank:,}." if blank and classes else ""
        raise InputError(f"{grid.name}: column {grid.names[column]!r} holds {found}, and training needs two.{gaps}")
    if len(classes) > 2:
        code = next(code for code, text in enumerate(texts.distinct) if labels.get(text) == classes[2])
        raise grid.error(
            texts.first_row(code),
            column,
            f"{texts.distinct[code]!r} is a third label beside {classes[0]!r} and {classes[1]!r} (the column has "
            f"{len(classes):,}). A model has two classes: correct or merge the labels, or choose another --target.",
        )
    indices = [classes.index(labels[text]) if text in labels else -1 for text in texts.distinct]
    return np.array(classes, object if isinstance(classes[0], str) else None)[_labelled(reader, column, texts, indices)]


def class_indices(reader: Reader, column: int, model: Model) -> np.ndarray | None:
    """Each row's index into the model's classes, or NO_LABEL. None if no row has a label."""
    texts, indices = reader.texts(column), []
    for code, text in enumerate(texts.distinct):
        index = _class_of(text, model.classes)
        if index is None and not reader.is_gap(column, text):
            first, second = model.classes
            problem = f"the label {text!r} is neither of the model's classes, {first!r} and {second!r}."
            raise reader.grid.error(texts.first_row(code), column, problem + model.naming_hint)
        indices.append(NO_LABEL if index is None else index)
    grid, by_row = reader.grid, np.array(indices)[texts.codes]
    if lines := [grid.number(row) for row in np.flatnonzero(by_row == NO_LABEL).tolist()]:
        grid.notes.append(f"{counted(len(lines), 'row')} with no {grid.names[column]!r}: {grid.unit} {listed(lines)}")
    return by_row if len(lines) < grid.size else None


def _class_of(text: str, classes: tuple[Label, ...]) -> int | None:
    tidied = tuple(tidy(label) if isinstance(label, str) else label for label in classes)
    found = (find_label(spelling, tidied) for spelling in (text, typed_labels([text])[0]))
    return next((index for index in found if index is not None), None)


def typed_labels(texts: list[str]) -> list[Label]:
    if all(text.lower() in TRUTHS for text in texts):
        return [TRUTHS[text.lower()] for text in texts]
    numbers = [parse_number(text, "," if "," in text else ".") for text in texts]
    if not all(abs(number) < math.ldexp(1, 53) for number in numbers):
        return list(texts)
    return [int(number) for number in numbers] if all(map(float.is_integer, numbers)) else list(numbers)


def _labelled(reader: Reader, column: int, texts: Texts, indices: list[int]) -> np.ndarray:
    grid, by_row = reader.grid, np.array(indices)[texts.codes]
    if lines := [grid.number(row) for row in np.flatnonzero(by_row < 0).tolist()]:
        note = f"left out {counted(len(lines), 'row')} with no {grid.names[column]!r}: {grid.unit} {listed(lines)}"
        warnings.warn(f"{grid.name}: {note}.", VerishapeWarning, stacklevel=2)
        grid.notes.append(note)
        grid.keep_rows(by_row >= 0)
    return by_row[by_row >= 0]
