"""Hypothesis strategies over built cases. They shrink each value towards a plain or a round one."""

from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cached_property, lru_cache

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from verishape.falsify import values
from verishape.falsify.cases import Cases, differing

MAX_GROUPS = 48  # features beyond this many shrink together with others
BATCH = 12
ROUNDINGS = [Context(digits, way) for digits in (1, 2, 3, 4, 6, 9, 12) for way in (ROUND_FLOOR, ROUND_CEILING)]
TOP = len(ROUNDINGS) + 1
# Hypothesis favours small integers, and those in the source of whichever modules are loaded. Far from both, it draws
# evenly, and the same in every program.
FAR = 3**38


def _below(count: int) -> st.SearchStrategy[int]:
    return st.integers(FAR, FAR + count - 1).map(lambda number: number - FAR)


class Shrinker:
    """Each value has a ladder: rung 0 is its feature's plain value, then come ever finer roundings, then itself."""

    def __init__(self, source: Cases) -> None:
        self._source, self._region = source, source.region
        telling = source.wishes.columns
        rest = np.setdiff1d(np.arange(len(self._region.allowed)), telling)
        self._groups = [*([rest] if len(rest) else []), *np.array_split(telling, min(len(telling), MAX_GROUPS))]
        self._rungs = _below(4 * TOP + 10 * len(self._groups))  # most are high enough to change nothing

    def anywhere(self) -> st.SearchStrategy[np.ndarray]:
        @lru_cache(maxsize=64)
        @np.errstate(all="ignore")
        def built(number: int) -> np.ndarray:
            rng = np.random.default_rng(number)
            return rng.choice(self._source.build(BATCH, rng))

        return self.around(_below(2**32).map(built))

    def around(self, starts: st.SearchStrategy[np.ndarray]) -> st.SearchStrategy[np.ndarray]:
        @st.composite
        def simplified(draw: st.DrawFn) -> np.ndarray:
            case = draw(starts)
            rungs, apart = np.empty(case.shape, int), differing(case)
            for columns in self._groups:
                rungs[:, columns] = draw(self._rungs)
                second = draw(self._rungs) if len(case) > 1 else 0
                rungs[1:, columns[apart[columns]]] = second
            return self._lowered(case, rungs)

        return simplified()

    @np.errstate(all="ignore")
    def _lowered(self, case: np.ndarray, rungs: np.ndarray) -> np.ndarray:
        """The case on these rungs. A value that would spoil the case there goes up to the first rung that does not."""
        rungs = np.where(self._source.settled(case), TOP, rungs)
        columns = np.flatnonzero((rungs < TOP).any(axis=0))
        lowered = case.copy()
        for column in columns.tolist():
            lowered[:, column] = self._on_rungs(case, column, rungs[:, column])
        while len(columns) and not self._source.fits(lowered[None])[0]:
            taken = np.zeros((len(columns), 1, case.shape[1]), bool)
            taken[:, 0, columns] = np.tri(len(columns), dtype=bool)
            place = self._source.fits(np.where(taken, lowered, case)).argmin()
            column, columns = columns[place], columns[place + 1 :]
            trials = np.repeat(np.where(taken[place], lowered, case)[None], TOP + 1, axis=0)
            trials[:, :, column] = [self._on_rungs(case, column, rungs[:, column].clip(low)) for low in range(TOP + 1)]
            case = trials[self._source.fits(trials).argmax()]
            lowered[:, column] = case[:, column]
        return lowered

    def _on_rungs(self, case: np.ndarray, column: int, rungs: np.ndarray) -> list[float]:
        numeric = self._region.model.features[column].categories is None
        plain = self._source.plain(case, self._plain)[column]
        # Two values that differ round opposite ways on one rung, so that close ones do not fall together.
        ways = (0, int(differing(case)[column]))
        return [
            plain if rung == 0 else _rounded(value, ROUNDINGS[(rung - 1) ^ way]) if numeric and rung < TOP else value
            for value, rung, way in zip(case[:, column], rungs, ways, strict=False)
        ]

    @cached_property
    def _plain(self) -> np.ndarray:
        """For each feature, a short value of the region near the data's median, or else 0 or the domain's middle."""
        region, plain = self._region, []
        for column, allowed in enumerate(region.allowed):
            seen = region.landmarks.rows[:, column]
            seen = seen[~np.isnan(seen)]
            if region.model.features[column].categories is not None:
                commonest = np.bincount(seen.astype(int), minlength=1).argmax()
                plain.append(values.nearest(allowed, np.array([commonest], float))[0])
                continue
            low, high = region.landmarks.window(column, region.landmarks.domain[column])
            usual = np.median(seen) if len(seen) else 0.0 if low <= 0 <= high else low / 2 + high / 2
            (nearest,) = values.nearest(allowed, np.array([usual]))
            if 0 < abs(nearest) < 1e-300:  # beside an open bound at 0
                nearest = np.sign(nearest) * min(1.0, region.scales[column] / 2)
            short = np.array([_rounded(nearest, rounding) for rounding in ROUNDINGS[2:]])
            plain.append(next(iter(short[allowed.mask(short)]), nearest))
        return np.array(plain, float)


def _rounded(value: float, rounding: Context) -> float:
    return float(rounding.plus(Decimal(repr(float(value)))))


class _Falsified(Exception):
    def __init__(self, case: np.ndarray) -> None:
        self.case = case


def smallest_failure(
    source: Cases, starts: np.ndarray, fails: Callable[[np.ndarray], bool], *, examples: int, number: int
) -> np.ndarray | None:
    """Run a Hypothesis test on these cases and their simplifications, and give the failure that it shrinks to."""

    @seed(number)
    @settings(  # all explicit, because Hypothesis has other defaults under CI, and a project may have its own
        settings.get_profile("default"),
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        print_blob=False,
        verbosity=Verbosity.quiet,
    )
    @given(Shrinker(source).around(_below(len(starts)).map(starts.__getitem__)))
    def holds(case: np.ndarray) -> None:
        if fails(case):
            raise _Falsified(case)

    try:
        holds()
    except _Falsified as failure:
        return failure.case
    return None
