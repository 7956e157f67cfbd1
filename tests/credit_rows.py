"""A made-up credit table, raw rows on which an import could go wrong, and the comparison with the native model."""

import warnings

import numpy as np
import pandas as pd

from verishape.model import OTHER, fast

NUMBERS, WORDS = ["income", "debts", "age"], ["purpose", "housing", "sex"]


def credit_table(rows=400, *, gaps=True, seed=0):
    """Applicants, and the log-odds with which each defaults."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(10.3, 0.5, rows).round(-1),
            "purpose": random.choice(["car", "home", "study", "boat", "art"], rows, p=[0.45, 0.3, 0.21, 0.02, 0.02]),
            "debts": random.poisson(1.5, rows).astype(float),
            "housing": random.choice(["own", "rent", "free"], rows),
            "age": random.integers(19, 75, rows).astype(float),
            "sex": random.choice(["female", "male"], rows),
        }
    )
    risk = 0.6 * X["debts"] - 1.5 * np.log(X["income"] / 30_000) - 0.03 * (X["age"] - 40) - 1.8
    risk += 1.2 * (X["housing"] == "rent") - 0.8 * (X["purpose"] == "home") + random.logistic(size=rows)
    for name in ["income", "housing"] if gaps else ():
        X[name] = X[name].mask(random.random(rows) < 0.1)
    return X, risk.to_numpy()


def raw_rows(model, X, count, seed=0):
    """The table's rows with numbers moved onto and beside thresholds, zeros, gaps, and rare and unknown categories."""
    random = np.random.default_rng(seed)
    rows = X.sample(count, replace=True, random_state=seed, ignore_index=True)
    for feature in model.features:
        cells = rows[feature.name]
        if feature.categories is None:
            moved = random.choice([*model.breakpoints(feature.name), *cells.dropna()[:5]], count)
            moved = np.where(np.abs(moved) < 1e30, moved, cells)
            moved = np.where(random.random(count) < 0.2, moved.astype(np.float32), moved)
            moved = np.nextafter(moved, moved + random.integers(-1, 2, count))
            changed = cells.mask(random.random(count) < 0.5, moved).mask(random.random(count) < 0.03, 0.0)
            takes_any = not any(f"where {feature.name}" in text for text in model.notes["imported"]["assumptions"])
            cells = changed if takes_any else changed.where(changed > 0, cells)
        else:
            new = ["unheard of" if cells.dtype.kind == "O" else 77] if OTHER in feature.categories else []
            cells = cells.astype(object) if new and cells.dtype == "category" else cells
            cells = cells.mask(
                random.random(count) < 0.3, random.choice([*X[feature.name].dropna().unique(), *new], count)
            )
        rows[feature.name] = cells.mask((random.random(count) < 0.05) & (not feature.required))
    return rows


def assert_agrees(native, model, rows, *, in_doubt=0.0):
    """Classes are equal, but for a share `in_doubt` that lies within the rounding. So are probabilities and values."""
    with warnings.catch_warnings(action="ignore"):
        theirs = np.ravel(native.predict(rows))
        probabilities = native.predict_proba(rows) if model.calibration else None
    encoded = model.encode(rows)
    if not model.classes:
        allowed = fast.native_rounding(model, encoded) + model.expert_scores(encoded).errors[:, 0]
        assert (np.abs(model.predict(rows) - theirs) <= allowed).all()
        assert allowed.max() < 1e-4 * np.abs(theirs).max() and len(set(theirs)) > 3
        return
    differs = model.predict(rows) != theirs
    assert (model.possible_classes(encoded[differs]).sum(axis=1) > 1).all()
    assert differs.mean() <= in_doubt and len(set(theirs)) == len(model.classes)
    assert model.rounding < 1e-4
    if probabilities is not None:
        assert np.abs(model.predict_proba(rows) - probabilities).max() < 1e-5 + model.calibration.rounding
