"""The label column: the classes that training finds in it, and each row's index into a model's classes."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from verishape.errors import InputError, listed
from verishape.model import NO_LABEL, Label
from verishape.model.inputs import TRUTHS
from verishape.model.model import find_label
from verishape.model.raw_table import tidy
from verishape.model.validation import MAX_CLASSES
from verishape.model.wording import counted
from verishape.tables.column_types import refuse_misspelt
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
    """The distinct labels of a column, sorted, if they are classes that a model can be trained on."""
    texts, place = table.texts(column), f"{table.name}: column {table.names[column]!r}"
    sizes = {str(text): size for text, size in texts.counts().items() if not table.is_missing(column, text)}
    labels = dict(zip(sizes, typed_labels(list(sizes)), strict=True))
    counts: Counter[Label] = Counter()
    for text, label in labels.items():
        counts[label] += sizes[text]
    classes = sorted(counts)
    if len(classes) < 2:
        found = f"only the label {classes[0]!r}" if classes else "no label"
        raise InputError(f"{place} holds {found}, and training needs two.{unlabelled_advice(table, column)}")
    if len(classes) == 2:
        return tuple(classes)
    if len(classes) > MAX_CLASSES or isinstance(classes[0], float):
        problem = f"holds {len(classes):,} different values, such as {listed(classes, most=3)}, which are no classes."
        raise InputError(f"{place} {problem} Group them into at most {MAX_CLASSES}, or choose another --target.")
    # A slip in a label must not become a class of its own.
    if isinstance(classes[0], str):
        refuse_misspelt(table, column, texts, "Correct it.")
    if lone := [text for text, label in labels.items() if counts[label] == 1]:
        problem = f"no other row has the label {lone[0]!r}. Correct it, merge it with another class or delete the row."
        raise table.error(texts.first_row(lone[0]), column, problem)
    return tuple(classes)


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
