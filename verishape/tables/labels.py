"""The label column: the classes that training finds in it, and each row's index into a model's classes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from verishape.errors import InputError, listed
from verishape.model import NO_LABEL, Label
from verishape.model.inputs import TRUTHS
from verishape.model.model import find_label
from verishape.model.raw_table import tidy
from verishape.model.wording import counted
from verishape.tables.loaded import LoadedTable
from verishape.tables.numbers import parse_number


def typed_labels(texts: Sequence[str]) -> list[Label]:
    """The texts as Booleans, whole numbers or numbers if all of them are such, and else as they are."""
    if all(text.lower() in TRUTHS for text in texts):
        return [TRUTHS[text.lower()] for text in texts]
    numbers = [parse_number(text, "," if "," in text else ".") for text in texts]
    if not all(abs(number) < 2**53 for number in numbers):
        return list(texts)
    return [int(number) for number in numbers] if all(map(float.is_integer, numbers)) else list(numbers)


def training_classes(table: LoadedTable, column: int) -> tuple[Label, ...]:
    """The distinct labels of a column, sorted, if a model can be trained on them."""
    texts = table.texts(column)
    present = [str(text) for text in texts.distinct if not table.is_missing(column, text)]
    labels, sizes = dict(zip(present, typed_labels(present), strict=True)), texts.counts()
    counts: Counter[Label] = Counter()
    for text, label in labels.items():
        counts[label] += sizes[text]
    classes = [label for label, _ in counts.most_common()]
    if len(classes) < 2:
        found = f"only the label {classes[0]!r}" if classes else "no label"
        problem = f"column {table.names[column]!r} holds {found}, and training needs two."
        raise InputError(f"{table.name}: {problem}{unlabelled_advice(table, column)}")
    if len(classes) > 2:
        third = next(text for text, label in labels.items() if label == classes[2])
        raise table.error(
            texts.first_row(third),
            column,
            f"{third!r} is a third label beside {classes[0]!r} and {classes[1]!r} (the column has "
            f"{len(classes):,}). A model has two classes: correct or merge the labels, or choose another --target.",
        )
    return tuple(sorted(classes))


def unlabelled_advice(table: LoadedTable, column: int) -> str:
    """Sentences on each kind of cell that is taken as no label, with the flag that would make it one."""
    sentences = []
    for text, count in table.texts(column).counts().items():
        if not text:
            sentences.append(f" The cell is empty in {counted(count, 'row')}.")
        elif table.is_missing(column, text):
            flag = "" if table.is_marked(column, text) else f": pass --not-missing {text!r} if it is a label"
            sentences.append(f" {text!r}, in {counted(count, 'row')}, is taken as missing{flag}.")
    return "".join(sentences)


def class_indices(table: LoadedTable, column: int, classes: Sequence[Label], hint: str = "") -> np.ndarray:
    """Each row's index into the classes, or NO_LABEL. `hint` ends the message about a label that is none of them."""
    texts, indices = table.texts(column), []
    tidied = tuple(tidy(label) if isinstance(label, str) else label for label in classes)
    for text in texts.distinct:
        index = None if text is None else _class_of(text, tidied)
        if index is None and not table.is_missing(column, text):
            problem = f"the label {text!r} is none of the model's classes: {listed(classes)}."
            raise table.error(texts.first_row(text), column, problem + hint)
        indices.append(NO_LABEL if index is None else index)
    by_row = np.array(indices)[texts.codes]
    if lines := [table.number(row) for row in np.flatnonzero(by_row == NO_LABEL).tolist()]:
        table.notes.append(
            f"{counted(len(lines), 'row')} with no {table.names[column]!r}: {table.unit} {listed(lines)}"
        )
    return by_row


def _class_of(text: str, classes: tuple[Label, ...]) -> int | None:
    index = find_label(text, classes)
    return find_label(typed_labels([text])[0], classes) if index is None else index
