"""What the user adds to a native model. A hint may name what the model leaves unnamed, but never contradict it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from verishape.adapters.native import Header
from verishape.adapters.rows import cell_key
from verishape.errors import InputError, suggestion
from verishape.model import Label
from verishape.model.raw_table import folded


@dataclass(frozen=True, eq=False)
class Hints:
    feature_names: Sequence[str] | None = None
    categories: Mapping[str, Sequence[Any]] | None = None
    classes: Sequence[Label] | None = None
    target: str | None = None
    missing_value: float | None = None
    rounds: int | None = None
    rows: Any = None  # a data frame
    labels: Sequence[Any] | None = None  # of those rows
    rows_from_file: bool = False

    def __post_init__(self) -> None:
        lists: dict[str, Any] = {"the feature names": self.feature_names, "the classes": self.classes}
        lists |= {f"the categories of {name!r}": values for name, values in (self.categories or {}).items()}
        for what, values in lists.items():
            if isinstance(values, set | frozenset):
                raise InputError(f"{what} must be a list, not a set: their order matters.")

    def check_booster_arguments(self, *, is_xgboost_booster: bool) -> None:
        if not is_xgboost_booster and (self.missing_value is not None or self.rounds is not None):
            raise InputError("only an XGBoost Booster or file takes a missing value or rounds: others record theirs.")
        if self.missing_value is not None and math.isinf(self.missing_value):
            raise InputError("the missing value must be a finite number.")

    def names(self, header: Header) -> list[str]:
        """The user's names for the features, or the model's, or x0, x1, ..."""
        if self.feature_names is None:
            return header.names or [f"x{index}" for index in range(header.count)]
        if isinstance(self.feature_names, str) or len(self.feature_names) != header.count:
            raise InputError(
                f"the model has {header.count} features, so it needs a list of {header.count} feature names."
            )
        names, recorded = [str(name) for name in self.feature_names], header.names or []
        places = {folded(name): index for index, name in enumerate(recorded)}
        for index, (name, own) in enumerate(zip(names, recorded, strict=False)):
            if folded(name) != folded(own) and folded(name) in places:
                raise InputError(
                    f"the model records {name!r} as its feature {places[folded(name)] + 1}, but the names given "
                    f"make it feature {index + 1}. Give them in the model's order, or not at all."
                )
        return names

    def categories_by_column(self, header: Header) -> dict[int, list[Any]]:
        names, given = self.names(header), self.categories or {}
        for name, values in given.items():
            if name not in names:
                raise InputError(f"the model has no feature {name!r} to give categories. {suggestion(name, names)}")
            if isinstance(values, str | Mapping) or not len(values):
                raise InputError(f"the categories of {name!r} must be a list, in the order of their codes.")
        return {names.index(name): list(values) for name, values in given.items()}

    def class_labels(self, recorded: Sequence[Any]) -> tuple[Label, ...]:
        """The user's labels for the classes, or the model's."""
        classes = recorded if self.classes is None else self.classes
        if len(classes) and not len(recorded):
            raise InputError("the model is a regressor, so it has no classes to name.")
        labels = tuple(label.item() if isinstance(label, np.generic) else label for label in classes)
        if isinstance(classes, str) or not all(isinstance(label, Label) for label in labels):
            raise InputError(
                f"the classes must be two texts, numbers or Booleans, or more, in a list, not {classes!r}."
            )
        if len(labels) != len(recorded):
            count = "two" if len(recorded) == 2 else "that many"
            raise InputError(
                f"the model has {len(recorded)} classes, not {len(labels)}: name {count} different classes."
            )
        if _contradict(labels, recorded):
            raise InputError(
                f"the model records its classes as {list(recorded)}, which {list(labels)} contradicts. Leave the "
                "classes out, or give them in the model's order."
            )
        return labels

    def cells(self, header: Header) -> Any:
        """The user's rows as a frame of the model's features in their order, or None."""
        if self.rows is None:
            return None
        names, columns = self.names(header), [str(label) for label in self.rows.columns]
        for wanted in (header.names, names):
            places = [_place(name, columns) for name in wanted or ()]
            if places and None not in places:
                return self.rows.iloc[:, places]
        others = [place for place, name in enumerate(columns) if name != self.target]
        unnamed = header.names is None and self.feature_names is None
        by_position = unnamed or not any(isinstance(label, str) for label in self.rows.columns)
        if by_position and len(others) == header.count:
            return self.rows.iloc[:, others]
        if by_position:
            raise InputError(
                f"the model has {header.count} features, but the rows have {len(others)} columns. Name the features, "
                "or the label column (--feature-names, --target), or pass the features alone."
            )
        absent = next(name for name in names if _place(name, columns) is None)
        raise InputError(f"the rows need exactly one column {absent!r}. {suggestion(absent, columns)}")

    def assumptions(self, header: Header, classes: Sequence[Any]) -> Iterator[str]:
        """What the import takes on the user's word."""
        names, labels = self.names(header), self.class_labels(classes)
        if header.names is None and self.feature_names is not None:
            yield "it records no names for its features, which are taken to come in the order given."
        pairs = zip(header.names or (), names, strict=False)
        if renamed := [f"{own!r} is {name!r}" for own, name in pairs if folded(own) != folded(name)]:
            yield f"its features are renamed: {', '.join(renamed[:8])}{', ...' * (len(renamed) > 8)}."
        if list(map(cell_key, labels)) != list(map(cell_key, classes)):
            yield f"its classes {list(classes)} are taken to mean {list(labels)}."


def _contradict(labels: Sequence[Label], recorded: Sequence[Any]) -> bool:
    given, own = [cell_key(label) for label in labels], [cell_key(label) for label in recorded]
    if given == own:
        return False
    if own == list(range(len(own))):  # these only number the classes, which may well be called 1 and 2
        return set(given) == set(own)
    is_naming = not any(isinstance(key, str) for key in own) and all(isinstance(key, str) for key in given)
    return not is_naming


def _place(name: str, columns: list[str]) -> int | None:
    exact = [place for place, column in enumerate(columns) if column == name]
    places = exact or [place for place, column in enumerate(columns) if folded(column) == folded(name)]
    return places[0] if len(places) == 1 else None
