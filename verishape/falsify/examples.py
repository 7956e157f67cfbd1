"""The Hypothesis strategy for any sort of cases, and a seeded test that runs on it.

An example is one of the cases' starts, whose values Hypothesis pushes up or down and then rounds. A change that would
make the case unfit is left out, so nothing is ever filtered. `target` climbs by pushing. Shrinking takes the pushes
away and rounds ever more coarsely, down to each variable's simplest value.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, given, seed, settings
from hypothesis import strategies as st

from verishape.falsify.cases import Cases
from verishape.numeric.short import to_digits

# Into a wider choice, Hypothesis mixes the numbers in the source of whichever modules are loaded. A seed would then
# give other examples in another program.
MAX_CHOICES = 100
MAX_GROUPS = 32  # beyond this many, variables are rounded in groups
DIGITS = (1, 2, 3, 4, 6, 9, 12)
LEVELS = 1 + 2 * len(DIGITS)  # the simplest value, then each rounding down and up; any higher level keeps the value

Options = list[tuple[int, list[float]]]  # for some variables, values in order of preference


def examples(cases: Cases, starts: np.ndarray) -> st.SearchStrategy[np.ndarray]:
    """Cases that are made from these starts."""
    # Variables that are rounded together: all that nothing reads, and in a very wide table some of the others.
    irrelevant = sorted(cases.axes.keys() - set(cases.relevant))
    groups = [irrelevant, *(group.tolist() for group in np.array_split(cases.relevant, MAX_GROUPS))]
    groups = [group for group in groups if group]
    batches = np.split(starts, range(MAX_CHOICES, len(starts), MAX_CHOICES))
    any_start = st.one_of([st.sampled_from(list(batch)) for batch in batches])
    any_level, any_push = st.integers(0, MAX_CHOICES - 1), st.integers(1 - MAX_CHOICES, MAX_CHOICES - 1)
    values = {v: np.unique(cases.axes[v].draw(MAX_CHOICES, cases.rng)) for v in cases.relevant[-MAX_GROUPS:]}

    @st.composite
    def example(draw: st.DrawFn) -> np.ndarray:
        case = draw(any_start)
        levels = [draw(any_level) for _ in groups]
        pushes = {variable: draw(any_push) for variable in values} if draw(st.booleans()) else {}
        rounded = {v: level for group, level in zip(groups, levels, strict=True) for v in group if level < LEVELS}
        with np.errstate(all="ignore"):
            case = _changed(cases, case, [(v, [_moved(case[v], values[v], push)]) for v, push in pushes.items()])
            return _changed(cases, case, [(v, _shorter(cases, case, v, level)) for v, level in rounded.items()])

    return example()


def _moved(value: float, values: np.ndarray, push: int) -> float:
    """A value further up or down among these sorted ones. Only a strong push goes far, and a weak one does nothing."""
    places = int((push / MAX_CHOICES) ** 5 * len(values) * 1.5)
    return values.take(np.searchsorted(values, value) + places, mode="clip") if places else value


def _shorter(cases: Cases, case: np.ndarray, variable: int, level: int) -> list[float]:
    """Simpler values for a variable, from this level upwards, and then its own."""
    axis, value = cases.axes[variable], float(case[variable])
    roundings = np.array([] if axis.categorical else _roundings(value)[max(level - 1, 0) :])
    roundings = axis.rounded(roundings)
    simplest = [] if level else [cases.simplest(case, variable)]
    return [*simplest, *roundings[axis.values.mask(roundings)].tolist(), value]


@lru_cache(maxsize=1024)
def _roundings(value: float) -> list[float]:
    return [to_digits(value, digits, way) for digits in DIGITS for way in ("down", "up")]


def _changed(cases: Cases, case: np.ndarray, options: Options) -> np.ndarray:
    """The case with each of these variables at the first of its values with which it still fits, if there is one."""
    if not options:
        return case
    trials = np.tile(case, (len(options[0][1]) if len(options) == 1 else 1, 1))
    for variable, values in options:
        trials[:, variable] = values[: len(trials)]
    if len(fitting := trials[cases.fits(trials)]):
        return fitting[0]
    if len(options) == 1:
        return case
    half = len(options) // 2
    return _changed(cases, _changed(cases, case, options[:half]), options[half:])


class _Failure(Exception):
    def __init__(self, case: np.ndarray) -> None:
        self.case = case


def smallest_failure(
    cases: Cases, starts: np.ndarray, fails: Callable[[np.ndarray], bool], max_examples: int
) -> np.ndarray | None:
    """The failing case to which a Hypothesis test shrinks, if it meets one. `fails` may call `target`."""

    @seed(int(cases.rng.integers(2**63)))
    @settings(  # all explicit, because Hypothesis has other defaults under CI, and a project may have its own
        settings.get_profile("default"),
        max_examples=max_examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[Phase.generate, Phase.target, Phase.shrink],
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        print_blob=False,
        verbosity=Verbosity.quiet,
    )
    @given(examples(cases, starts))
    def holds(case: np.ndarray) -> None:
        if fails(case):
            raise _Failure(case)

    try:
        holds()
    except _Failure as failure:
        return failure.case
    return None


def shrunk(cases: Cases, case: np.ndarray, fails: Callable[[np.ndarray], bool]) -> np.ndarray:
    """The simplest failing case that Hypothesis reaches from this one, which fails."""
    smaller = smallest_failure(cases, case[None], fails, max_examples=300)
    return case if smaller is None else smaller
