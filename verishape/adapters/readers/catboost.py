"""CatBoost's models and files, read from the JSON that CatBoost exports.

CatBoost keeps only hashes of its categories, so their names must come from the user. It hashes those itself.
"""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from verishape.adapters.columns import plain_columns
from verishape.adapters.cutoffs import decided_by_probability
from verishape.adapters.hints import Hints
from verishape.adapters.native import LOGISTIC, Header, Native, Score, not_its_score
from verishape.adapters.readers.catboost_trees import CatBoostTrees, pool_of
from verishape.adapters.rounding import any_order_error, scaled
from verishape.adapters.rows import distinct_cells
from verishape.adapters.steps import Lookup
from verishape.errors import InputError, RowsNeeded
from verishape.model import OTHER

CLASSIFYING = ("Logloss", "CrossEntropy", "Focal", "MultiClass", "MultiClassOneVsAll")
REGRESSING = ("RMSE", "MAE", "MAPE", "Quantile", "Expectile", "Huber", "Lq", "LogCosh")
EXPONENTIAL = ("Poisson", "Tweedie", "LogLinQuantile")
BY_HASH = "it knows a category by a hash of 32 bits, so a name with the hash of another is that other one."


def read_catboost_file(content: bytes, hints: Hints) -> Native:
    import catboost

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model")).write_bytes(content)
        model = catboost.CatBoost().load_model(str(path), format="cbm" if content.startswith(b"CBM1") else "json")
    return read_catboost(model, hints)


def read_catboost(model: Any, hints: Hints) -> Native:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise InputError("CatBoost's text and embedding features cannot be imported. Train it without those columns.")
    settings = dict(model.get_metadata())
    loss = json.loads(settings.get("params", "{}")).get("loss_function", {}).get("type", "unknown")
    if loss in EXPONENTIAL:
        raise not_its_score(f"CatBoost's loss {loss!r}")
    if loss not in (*CLASSIFYING, *REGRESSING):
        raise InputError(
            f"CatBoost's loss {loss!r} cannot be imported. These can: {', '.join(CLASSIFYING + REGRESSING)}."
        )
    header = Header(len(model.feature_names_), model.feature_names_)
    named = _categories(model, header, hints)
    categories = {column: [*cells, OTHER] for column, cells in named.items()}  # a name that it has never seen
    classes = (np.asarray(model.classes_).tolist() or [0, 1]) if loss in CLASSIFYING else []
    stored = _exported(model, pool_of(model, categories, categories) if categories else None)
    scale, intercepts = stored["scale_and_bias"]
    if len(intercepts) != (len(classes) if loss.startswith("Multi") else 1):
        raise InputError("this CatBoost model has classes that it has no score for. Train it without classes_count.")
    trees = CatBoostTrees(model, stored, categories, hints.names(header)).read()
    scores, rounding = [], 0.0
    for index, intercept in enumerate(intercepts):
        own, nudges = scaled([replace(tree, weights=weights[:, index]) for tree, weights in trees], float(scale))
        scores.append(Score(float(intercept), own))
        rounding = max(rounding, any_order_error(intercept, own) + nudges)

    def run(kind: str) -> Any:
        return lambda rows: model.predict(rows, prediction_type=kind, thread_count=1)

    has_probabilities = bool(classes) and loss != "MultiClassOneVsAll"
    native = Native(
        header=header,
        columns=plain_columns(header.count, {column: _open_lookup(cells) for column, cells in named.items()}),
        classes=classes,
        scores=scores,
        rounding=rounding,
        assumptions=[BY_HASH] if named else [],
        calibration=LOGISTIC if has_probabilities else None,
        score=run("RawFormulaVal"),
        predict=run("Class" if classes else "RawFormulaVal"),
        predict_proba=run("Probability") if has_probabilities else None,
    )
    threshold = float(settings.get("binclass_probability_threshold", 0.5))
    if threshold == 0.5 or len(scores) > 1 or not classes:
        return native
    return decided_by_probability(native, lambda _, second: second > threshold, second_wins_ties=False)


def _categories(model: Any, header: Header, hints: Hints) -> dict[int, list[Any]]:
    """The categories of each categorical column, as texts and integers, which are all that CatBoost takes."""
    named, rows, categories = hints.categories_by_column(header), hints.cells(header), {}
    for column in model.get_cat_feature_indices():
        cells = named.get(column) or ([] if rows is None else sorted(distinct_cells(rows.iloc[:, column]), key=str))
        if not cells:
            raise RowsNeeded(
                f"CatBoost does not record the categories of {hints.names(header)[column]!r}. Pass its training rows, "
                "with --data or data= in import_model, or list them with --categories or categories=."
            )
        categories[column] = [
            int(cell) if isinstance(cell, float | np.integer) and cell % 1 == 0 else cell for cell in cells
        ]
    return categories


def _open_lookup(cells: list[Any]) -> Lookup:
    return replace(Lookup.numbering(cells, "object"), unknown=float(len(cells)), expects_unknown=True)


def _exported(model: Any, pool: Any) -> dict[str, Any]:
    """The model as JSON, with the hash of each category in the pool."""
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json", pool=pool)
        return json.loads(path.read_bytes())
