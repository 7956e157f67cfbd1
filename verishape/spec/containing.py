"""`Spec.contains`: which rows of a table in memory meet a spec's domain and assumptions.

A spec's names have types only once it is bound to a model. If none is given, a model that reads nothing stands in. Its
features are the table's columns, with the types that the spec gives them, or else their cells.
"""

import copy
import os
from typing import Any

import numpy as np
from msgspec.structs import replace

from verishape.errors import InputError
from verishape.model import OTHER, Expert, Feature, Model, Rows
from verishape.model.inputs import TRUTHS, category_value, encode_columns
from verishape.model.other_columns import EncodedColumn, OtherColumns
from verishape.model.raw_table import RawTable, named_columns
from verishape.spec.binding import bind
from verishape.spec.file import Spec
from verishape.spec.foreign_names import named_categories
from verishape.spec.schema import CoverageRules, Limits


def contained(spec: Spec, data: Any, model: Model | None) -> np.ndarray:
    if isinstance(data, str | os.PathLike):
        raise InputError("contains takes rows in memory, such as a data frame. For a file: verishape predict --spec.")
    if model is None:
        return _without_model(spec, data)
    if not isinstance(model, Model):
        raise InputError(f"contains takes a Model, such as an estimator's model_, not a {type(model).__name__}.")
    bound, table = bind(spec, model), RawTable(*named_columns(data, list(model.positions)))
    others = OtherColumns(table.names, lambda name: _typed(spec, table, name))
    rows = Rows(model.encode(data), other_columns=others)
    return bound.admitted((bound.widened(rows) or rows).values)


def _without_model(spec: Spec, data: Any) -> np.ndarray:
    document = spec.document
    names = [name for name in document.domain if name not in document.define]
    table = RawTable(*named_columns(data, names))
    for name in names:
        if (column := table.find(name, reserved=names)) is not None:
            table.names[column] = name
        elif document.domain[name] != Limits(unit=document.domain[name].unit):
            raise table.no_column(name, "for the spec's domain", table.names)
    typed = [_typed(spec, table, name) for name in table.names if name not in document.define]
    if not typed or len({len(values) for _, values in typed}) > 1:
        raise InputError("the data needs columns, all of one length.")
    of_inputs = copy.copy(spec)
    of_inputs.document = replace(document, properties=(), coverage=CoverageRules())
    stand_in = Model(features=tuple(feature for feature, _ in typed), experts=(Expert(0.0),))
    return bind(of_inputs, stand_in).admitted(np.column_stack([values for _, values in typed]))


def _typed(spec: Spec, table: RawTable, name: str) -> EncodedColumn:
    column, limits = table.find(name), spec.document.domain.get(name, Limits())
    assert column is not None
    categories = named_categories(spec, name)
    if OTHER in categories:
        raise InputError(f"only the model knows what {OTHER} stands for in {name!r}. Pass it to contains, as model.")
    is_ranged = limits.min is not None or limits.max is not None or limits.integer
    has_text = any(cell.lower() not in TRUTHS for cell in table.numbers_in(column)[1].values())
    feature = Feature(name)
    if categories or (has_text and not is_ranged):
        known = set(map(category_value, categories))
        texts = [text for text in table.texts(column).distinct if text and not table.is_missing(column, text)]
        feature = Feature(name, (*categories, *(text for text in texts if category_value(text) not in known)))
    return feature, encode_columns(table, [feature], [column])[:, 0]
