"""Lines that bound a sum of two or three features, such as `7.5 <= process - air <= 12.2`.

They are linear, so that proofs under them keep their certificates. The sums on offer are the residuals of one feature
after regression on one or two others, with short coefficients.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from verishape.envelope.tally import Proposal, Tally
from verishape.geometry import quoted_name
from verishape.numeric.short import number_text, roundest, to_digits

Weights = tuple[tuple[int, float], ...]  # for the features at some positions; the first is 1
FEWEST_VALUES, FEWEST_ROWS = 8, 30
LEAST_CORRELATION = 0.3
TILTS = (1, 0.7, 1.4, 0.5, 2)  # of a pair's main slope, since the edges of a curved cloud have others
MOST_SUMS = 240
OUTLIERS = 0.005  # at each end of a feature, which are drawn in for the regressions
LEEWAY = 0.02  # the share of a band's width by which each bound may widen to be a short number
FALLBACKS = (0.4, 0.1)  # the same, if the rows that judge a band lie beyond it too often
PLAINER = 1.04  # the worth of one digit fewer in a line's coefficients, or of one feature fewer


def band_proposers(tally: Tally) -> Iterator["Bands"]:
    rated = sorted(_sums(tally), key=lambda entry: -entry[0])
    for weights in list(dict.fromkeys(weights for _, weights in rated))[:MOST_SUMS]:
        with np.errstate(all="ignore"):
            sums = sum(weight * tally.rows[:, position] for position, weight in weights)
        if (~np.isnan(sums)).sum() >= FEWEST_ROWS and np.nanmax(np.abs(sums)) < 1e300:
            yield Bands(tally, weights, np.asarray(sums))


class Bands:
    """The lines on one sum. Each bound lies beyond all real rows, or all but 1, 2, 4 and so on."""

    def __init__(self, tally: Tally, weights: Weights, sums: np.ndarray) -> None:
        self._tally, self._weights, ordered = tally, weights, np.sort(sums[~np.isnan(sums)])
        beyond = [0, *(2**power for power in range(30) if 2**power < len(ordered) / 10)]
        first = tally.rows[:, weights[0][0]]
        spread = np.ptp(np.nanquantile(first, [0.1, 0.9]))
        slack = max(LEEWAY * float(ordered[-1 - beyond[-1]] - ordered[beyond[-1]]), 1e-3 * spread)
        # A row right on a bound would be in or out as its doubles happen to round.
        self._lows = np.unique([roundest(low - slack, low - slack / 50) for low in ordered[beyond].tolist()])
        self._highs = np.unique([roundest(high + slack / 50, high + slack) for high in ordered[::-1][beyond].tolist()])
        with np.errstate(all="ignore"):
            shuffled = sum(weight * tally.rows[tally.donors[position], position] for position, weight in weights)
        self._real, self._shuffled = self._places(sums), self._places(np.asarray(shuffled))

    def best(self) -> Proposal | None:
        tally = self._tally
        merits = tally.merits(self._shut_out(self._shuffled[tally.shuffled]), self._shut_out(self._real[tally.real]))
        # A bound that gains next to nothing would still shut out new rows.
        merits[0] *= PLAINER
        merits[:, 0] *= PLAINER
        if not merits.max():
            return None
        low, high = map(int, np.unravel_index(merits.argmax(), merits.shape))
        digits = sum(len(number_text(abs(weight)).strip("0.")) for _, weight in self._weights if abs(weight) != 1)
        ends = float(self._lows[low - 1]) if low else None, float(self._highs[-high]) if high else None
        looser = tuple(self._widened(*ends, share) for share in FALLBACKS)
        return Proposal(float(merits.max()) / PLAINER ** (digits + len(self._weights)), self._text(*ends), looser)

    def _widened(self, low: float | None, high: float | None, share: float) -> str:
        step = share * float(self._highs[-1] - self._lows[0])
        return self._text(
            None if low is None else roundest(low - 1.5 * step, low - step),
            None if high is None else roundest(high + step, high + 1.5 * step),
        )

    def _places(self, sums: np.ndarray) -> np.ndarray:
        """Among all bounds in order. A sum without a value lies amid them, as a line lets it in."""
        places = np.searchsorted(np.append(self._lows, self._highs), sums)
        return np.where(np.isnan(sums), len(self._lows), places).astype(np.uint8)

    def _shut_out(self, places: np.ndarray) -> np.ndarray:
        """For each lower and upper bound, from the outside in and with none at all first."""
        counts = np.bincount(places, minlength=len(self._lows) + len(self._highs) + 1)
        below, above = counts[: len(self._lows)].cumsum(), counts[::-1][: len(self._highs)].cumsum()
        return np.append(0, below)[:, None] + np.append(0, above)

    def _text(self, low: float | None, high: float | None) -> str:
        features, rows, terms, unless = self._tally.features, self._tally.rows, [], []
        for position, weight in self._weights:
            name = quoted_name(features[position].name)
            terms += ["-" if weight < 0 else "+", name if abs(weight) == 1 else f"{number_text(abs(weight))} * {name}"]
            unless += [f"missing({name})"] * bool(np.isnan(rows[:, position]).any())
        total = " ".join(terms[1:])
        if low is not None:
            total = f"{total} >= {number_text(low)}" if high is None else f"{number_text(low)} <= {total}"
        return " or ".join([*unless, total if high is None else f"{total} <= {number_text(high)}"])


def _sums(tally: Tally) -> Iterator[tuple[float, Weights]]:
    """Each sum on offer, with the correlation behind it."""
    numeric = [position for position, feature in enumerate(tally.features) if feature.categories is None]
    numeric = [position for position in numeric if len(np.unique(tally.rows[:, position])) > FEWEST_VALUES]
    if len(numeric) < 2:
        return
    spreads, correlations = _standardised(tally.rows[:, numeric])

    def variants(target: int, others: list[int], slopes: np.ndarray) -> Iterator[Weights]:
        with np.errstate(all="ignore"):
            exact = -slopes * spreads[target] / spreads[others]
        for digits in (1, 2, 3) if np.isfinite(exact).all() and exact.all() else ():
            terms = [(numeric[other], to_digits(own, digits)) for other, own in zip(others, exact, strict=True)]
            if digits < 3 or abs(correlations[target, others] @ slopes) > 0.98:
                yield (numeric[target], 1.0), *terms

    for first, second in combinations(range(len(numeric)), 2):
        if abs(correlation := correlations[first, second]) >= LEAST_CORRELATION:
            target, other = sorted((second, first), key=lambda place: -spreads[place])
            for rank, tilt in enumerate(TILTS):
                slope = np.array([tilt * np.sign(correlation)])
                yield from ((abs(correlation) - 0.1 * rank, own) for own in variants(target, [other], slope))
    for target in range(len(numeric)):
        for explained, others, slopes in _best_two(correlations, target):
            yield from ((explained, own) for own in variants(target, others, slopes))


def _standardised(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's standard deviation, and their correlations, with outliers drawn in and missing values filled."""
    with np.errstate(all="ignore"):
        values = np.clip(values, *np.nanquantile(values, [OUTLIERS, 1 - OUTLIERS], axis=0))
        spreads = np.nanstd(values, axis=0)
        scaled = np.nan_to_num((values - np.nanmean(values, axis=0)) / spreads, posinf=0, neginf=0)
    return spreads, scaled.T @ scaled / len(scaled)


def _best_two(correlations: np.ndarray, target: int) -> Iterator[tuple[float, list[int], np.ndarray]]:
    """The two features that together explain the target best, if they leave under half of what either leaves alone."""
    own = np.where(np.arange(len(correlations)) == target, np.nan, correlations[target])
    first, second = own[:, None], own[None, :]
    with np.errstate(all="ignore"):
        apart = np.where(np.abs(correlations) < 0.99, 1 - correlations**2, np.nan)
        explained = (first**2 + second**2 - 2 * first * second * correlations) / apart
        explained = np.where(1 - explained < (1 - np.maximum(first**2, second**2)) / 2, explained, 0)
    np.fill_diagonal(explained, 0)
    a, b = sorted(map(int, np.unravel_index(explained.argmax(), explained.shape)))
    if explained[a, b]:
        slopes = (own[[a, b]] - correlations[a, b] * own[[b, a]]) / apart[a, b]
        yield float(np.sqrt(explained[a, b])), [a, b], slopes
