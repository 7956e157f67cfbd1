"""Seeded random frames, libraries and hints. An import agrees with the native model on raw rows, or is refused.

The answers come from the library's predictions for the frame itself, and never from the import's reading of it.
"""

import os
import random

import numpy as np
import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingClassifier
from native_models import native_score, small_catboost, small_forest, small_lightgbm, small_xgboost
from sklearn.ensemble import HistGradientBoostingClassifier

import verishape as vs

pytestmark = [pytest.mark.usefixtures("files_read_in_this_process"), pytest.mark.filterwarnings("ignore")]
ROWS, SEEDS = 160, int(os.environ.get("VERISHAPE_IMPORT_SEEDS", 8))
HAVE_FILES = ("lightgbm", "xgboost", "catboost")
LISTS = [
    ["low", "medium", "high"],
    ["high", "low", "medium"],
    ["no", "yes"],
    ["é", "NA", "a b", "1"],
    [1, 2, 3],
    [2, 1, 0],
    [0, 1],
    [10, 20, 30, 40],
    ["1", "2", "3"],
    ["01", "02", "10"],
    [0.5, 1.0, 2.5],
    [False, True],
    list(pd.interval_range(0, 30, 3)),
]


def drawn_column(draw, values):
    """A column of any type, and a number for each row on which the label can depend."""
    kind = draw.choice(["float", "codes", "flag", "constant", "text", *["category"] * 4])
    if kind == "float":
        numbers = values.normal(size=ROWS).round(draw.choice([0, 1, 9]))
        return pd.Series(numbers, dtype=draw.choice(["float64", "float32"])).mask(values.random(ROWS) < 0.1), numbers
    categories = draw.choice(LISTS)
    used = draw.sample(range(len(categories)), draw.randint(2, len(categories)))
    codes = values.choice(used, ROWS)
    if kind in ("codes", "flag", "constant"):
        cells = {"codes": codes, "flag": codes == used[0], "constant": 0 * codes}[kind]
        return pd.Series(cells), codes == used[0]
    gaps = values.random(ROWS) < draw.choice([0, 0.1])
    cells = pd.Series(pd.Categorical.from_codes(np.where(gaps, -1, codes), categories, ordered=draw.random() < 0.4))
    return cells.astype(object) if kind == "text" else cells, codes == used[0]


def fitted_on(library, X, y, draw):
    whole = [name for name in X if X[name].dtype.kind == "i"]
    declared = [name for name in X if X[name].dtype.kind == "O" or (name in whole and draw.random() < 0.5)]
    if library == "lightgbm":
        chosen = draw.choice(["auto", declared, declared[1:]])
        return small_lightgbm(n_estimators=4, min_child_samples=5).fit(X, y, categorical_feature=chosen)
    if library == "xgboost":
        types = draw.choice([None, ["c" if name in declared else "q" for name in X]])
        return small_xgboost(n_estimators=4, enable_categorical=True, feature_types=types).fit(X, y)
    if library == "catboost":
        return small_catboost(cat_features=declared, one_hot_max_size=draw.choice([1, 2, 9])).fit(X, y)
    if library == "histogram":
        return HistGradientBoostingClassifier(max_iter=4, categorical_features=declared or None).fit(X, y)
    if library == "ebm":
        settings = {"interactions": 0, "outer_bags": 1, "max_rounds": 5, "smoothing_rounds": 0, "n_jobs": 1}
        return ExplainableBoostingClassifier(**settings, exclude=draw.choice([None, [X.columns[0]]])).fit(X, y)
    return small_forest(n_estimators=2, max_depth=3).fit(X, y)


def drawn_case(library, seed):
    """A frame that the library can be trained on, and the model."""
    draw, values = random.Random(f"{library} {seed}"), np.random.default_rng(seed)
    while True:
        columns = {name: drawn_column(draw, values) for name in ["a", "b c", "d", "e"][: draw.randint(2, 4)]}
        X = pd.DataFrame({name: cells for name, (cells, _) in columns.items()})
        if library in ("lightgbm", "xgboost"):
            X = X.astype({name: "category" for name in X if X[name].dtype == object})
        signal = sum(numbers * draw.choice([1, -1]) for _, numbers in columns.values()) + values.normal(0, 0.3, ROWS)
        labels = [0, 1] if library == "xgboost" else draw.choice([[0, 1], ["ok", "failure"], [4, 2]])
        y = np.array(labels)[(signal > np.median(signal)).astype(int)]
        try:
            X = X.astype(float) if library == "forest" else X
            native = fitted_on(library, X, y, draw)
            native.predict(X)
            return native, X, draw
        except Exception:  # the library does not take such a frame
            continue


def drawn_hints(native, X, draw, tmp_path):
    """Each hint is left out, true, or in another order. Returns them, and whether all are true."""

    def perhaps_shuffled(items):
        return draw.sample(items, len(items)) if draw.random() < 0.25 else items

    truth = {"feature_names": list(X.columns), "classes": native.classes_.tolist()}
    hints = {key: perhaps_shuffled(value) for key, value in truth.items() if draw.random() < 0.3}
    honest = all(hints[key] == truth[key] for key in hints)
    takes_categories = type(native).__name__ in ("LGBMClassifier", "XGBClassifier", "CatBoostClassifier")
    for name in X.columns.drop("b c", errors="ignore") if takes_categories else ():
        if X[name].dtype == "category" and draw.random() < 0.4:
            hints.setdefault("categories", {})[name] = perhaps_shuffled(list(X[name].cat.categories))
            honest &= hints["categories"][name] == list(X[name].cat.categories)
    X.to_csv(tmp_path / "rows.csv", index=False)
    hints["data"] = draw.choice([None, X, X, X[X.columns[::-1]].assign(label=0), X[:10], tmp_path / "rows.csv"])
    return hints, honest


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost", "histogram", "ebm", "forest"])
def test_an_import_agrees_on_raw_rows_or_is_refused(library, tmp_path):
    imported = 0
    for seed in range(SEEDS):
        native, X, draw = drawn_case(library, seed)
        hints, honest = drawn_hints(native, X, draw, tmp_path)
        source = native
        if library in HAVE_FILES and native.classes_.tolist() == [0, 1] and draw.random() < 0.5:
            getattr(native, "booster_", native).save_model(source := tmp_path / "model.json")
        try:
            model = vs.import_model(source, **hints)
        except vs.InputError as error:
            assert not (honest and hints["data"] is X), f"seed {seed}: {error}"
            assert "failed its test" not in str(error), f"seed {seed}: {error}"
            continue
        imported += 1
        scores = model.decision_function(X)
        assert np.abs(scores - native_score(native, X)).max() <= model.rounding + 1e-12, f"seed {seed}"
        clear = (np.abs(scores) > model.rounding) | (model.rounding == 0)
        assert (model.predict(X) == native.predict(X))[clear].all(), f"seed {seed}"
    assert imported >= SEEDS // 2
