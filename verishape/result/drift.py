"""How far a holdout has drifted from the data, column by column.

Each column is cut into bins that hold about equally many data rows. The population stability index says how much the
bins' shares differ, and Pearson's chi-squared test whether chance explains that.
"""

import numpy as np

from verishape.model import Model, Rows
from verishape.numeric.bins import frequency_bins, quantile_cuts
from verishape.result.audit import Drift

MOST_BINS, ROWS_IN_A_BIN = 10, 10
FALSE_ALARM_RISK = 0.01  # over all columns together
SCORE_PLACES = 9  # so that the last digits of a sum cannot move a row to another bin


def measure_drift(model: Model, data: Rows, holdout: Rows) -> tuple[Drift, ...]:
    """That of the model's output, and then that of each feature which it reads, the largest first."""
    used = [feature for feature in model.features if feature.name in model.used_features]
    risk, several = FALSE_ALARM_RISK / (len(used) + 1), len(model.classes) > 2
    found = []
    for feature in used:
        columns = [rows.values[:, model.column(feature.name)] for rows in (data, holdout)]
        found.append(_drift(feature.name, *columns, risk=risk, categorical=feature.categories is not None))
    output = model.decide if several else model.scores
    outputs = [np.round(output(rows.values).astype(float), SCORE_PLACES) for rows in (data, holdout)]
    return _drift(None, *outputs, risk=risk, categorical=several), *sorted(found, key=lambda each: -each.index)


def _drift(name: str | None, seen: np.ndarray, new: np.ndarray, *, risk: float, categorical: bool) -> Drift:
    from scipy.special import chdtrc

    bin_count = int(np.clip(min(len(seen), len(new)) // ROWS_IN_A_BIN, 2, MOST_BINS))
    bins = _bins(seen, np.concatenate([seen, new]), bin_count, categorical)
    counts = np.array([np.bincount(part, minlength=bins.max() + 1) for part in np.split(bins, [len(seen)])])
    expected = counts.sum(axis=0) * counts.sum(axis=1, keepdims=True) / counts.sum()
    # Yates's correction keeps a bin with very few rows from raising a false alarm.
    statistic = (np.maximum(np.abs(counts - expected) - 0.5, 0) ** 2 / expected).sum()
    before, after = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)  # an empty bin has no logarithm
    return Drift(
        feature=name,
        index=round(float(((after - before) * np.log(after / before)).sum()), 6),
        beyond_chance=bool(counts.shape[1] > 1 and chdtrc(counts.shape[1] - 1, statistic) < risk),
        new_values=int(_is_new(seen, new, categorical).sum()),
    )


def _bins(seen: np.ndarray, values: np.ndarray, most: int, categorical: bool) -> np.ndarray:
    """A bin for each value, numbered so that none is empty. Missing values have one of their own."""
    present, missing = seen[~np.isnan(seen)], np.isnan(values)
    if categorical:
        codes = np.nan_to_num(values).astype(int)
        bins = frequency_bins(np.bincount(present.astype(int), minlength=codes.max() + 1), most)[codes]
    else:
        cuts = quantile_cuts(present, np.arange(1, most) / most) if len(present) else present
        bins = np.searchsorted(cuts, values)
    return np.unique(np.where(missing, -1, bins), return_inverse=True)[1]


def _is_new(seen: np.ndarray, new: np.ndarray, categorical: bool) -> np.ndarray:
    present = seen[~np.isnan(seen)]
    in_range = (new >= present.min(initial=np.inf)) & (new <= present.max(initial=-np.inf))
    return np.where(np.isnan(new), len(present) == len(seen), ~np.isin(new, present) if categorical else ~in_range)
