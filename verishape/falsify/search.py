"""The search for a failure of one claim, which ends in a Hypothesis test that shrinks it."""

from dataclasses import dataclass

import numpy as np

from verishape.expressions.predicates import TRUE, Predicate, all_of
from verishape.falsify.cases import Cases, Neighbours, Pairs, RisingPairs, points_of
from verishape.falsify.climb import climb, estimate
from verishape.falsify.crossings import Boundary, Faces
from verishape.falsify.judge import Judge
from verishape.falsify.landmarks import Landmarks
from verishape.falsify.region import Region
from verishape.falsify.shrinking import smallest_failure
from verishape.falsify.subject import Subject
from verishape.result.tests import Disagreement, Outcome

BATCH = 250  # inputs
EXAMPLES = 200  # that Hypothesis may draw before it meets a known failure again
NEAR_MISSES = 10
ROBUST_ROUNDS = 10


@dataclass(frozen=True)
class Finding:
    outcome: Outcome
    case: np.ndarray | None = None
    reason: str | None = None


class Search:
    def __init__(self, landmarks: Landmarks, judge: Judge, *, seed: int, max_inputs: int) -> None:
        self._landmarks, self._judge, self._claim, self._max_inputs = landmarks, judge, judge.claim, max_inputs
        self._rng = np.random.default_rng([seed, *judge.claim.id.encode()])  # the same whichever others are run

    def run(self, gaps: Predicate | None) -> Finding:
        if self._claim.prop.kind == "robust":
            return self._among_rows()
        source = self._source(self._claim.region)
        if not len(source.reserve):
            what = "pair of inputs" if self._claim.varied else "input"
            return Finding("not_run", reason=f"no {what} could be built in its region, which may be empty")
        size = max(1, min(BATCH, self._max_inputs // 4) // source.reserve.shape[1])
        batches = climb(source, self._judge.promise, size, self._rng)
        cases = np.concatenate([next(batches), *self._in_gaps(gaps, size)])
        spent, near_misses = 0, []
        while not (failing := self._judge.failing(cases)).any():
            near_misses.append(cases[0])
            if (spent := spent + max(size, len(cases)) * cases.shape[1]) + size * cases.shape[1] > self._max_inputs:
                case = self._shrunk(source, np.array(near_misses), NEAR_MISSES)
                return Finding("not_falsified" if case is None else "falsified", case)
            cases = next(batches)
        return Finding("falsified", self._smallest(source, cases[failing][0]))

    def disagreement(self) -> Disagreement | None:
        """Compare a copy with the model on all that it was given, and on the faces and boundary in the region."""
        model, subject = self._judge.model, self._judge.subject
        region = Region(self._landmarks, self._claim.region)
        for crossings in (Faces(region), Boundary(region)):
            if len(crossings.reserve):
                subject.sides(points_of(crossings.build(max(1, min(BATCH, self._max_inputs // 20)), self._rng)))
        rows = subject.record()[0]
        if not len(rows := rows[_differs(subject, rows)]):
            return None
        anywhere = Cases(Region(self._landmarks, TRUE))
        case = smallest_failure(
            anywhere, rows[:1, None], lambda case: _differs(subject, case)[0], examples=EXAMPLES, number=self._number()
        )
        case = rows[:1] if case is None else case
        (side,), count = subject.sides(case), int(_differs(subject, subject.record()[0]).sum())
        point = self._judge.points(case)[0]
        return Disagreement(inputs=count, point=point, model=model.classes[1 - side], copy=model.classes[side])

    def _source(self, formula: Predicate) -> Cases:
        if self._claim.prop.kind == "monotone":
            return RisingPairs(self._landmarks, formula, self._claim.varied[0])
        region = Region(self._landmarks, formula)
        return Pairs(region, self._claim.varied) if self._claim.varied else Cases(region)

    def _in_gaps(self, gaps: Predicate | None, size: int) -> list[np.ndarray]:
        source = None if gaps is None else self._source(all_of([self._claim.region, gaps]))
        return [] if source is None or source.region.plainly_empty else [source.fresh(size, self._rng)]

    def _among_rows(self) -> Finding:
        bound, prop, rows = self._judge.bound, self._claim.prop, self._landmarks.rows
        rows = rows[bound.meeting(self._claim.region, rows)]
        if not (total := len(rows)):
            return Finding("not_run", reason="no data row lies in its region")
        source = Neighbours(
            self._landmarks, rows[bound.admitted(rows)], {name: float(size) for name, size in prop.radius.items()}
        )
        outside = total - len(source.rows)
        spare = int((np.arange(total) / total >= prop.min_share).sum())  # rows that may fail
        broken = self._broken_rows(source, max(1, spare + 1 - outside))
        reason = f"{len(broken):,} of {total:,} rows were found to have a neighbour of the other class"
        reason += f", and {outside:,} lie outside the domain" if outside else ""
        if len(broken) + outside <= spare:
            return Finding("not_falsified", reason=reason)
        return Finding("falsified", self._smallest(source, broken[0]) if len(broken) else None, reason)

    def _broken_rows(self, source: Neighbours, wanted: int) -> np.ndarray:
        """Each row keeps its most promising neighbour so far, and the rows nearest to failing get the most tries."""
        best = np.stack([source.rows, source.rows], axis=1)
        merits, broken = self._judge.promise(best), np.zeros(len(best), bool)
        size = max(self._max_inputs // (2 * ROBUST_ROUNDS), 3 * wanted)
        for _ in range(ROBUST_ROUNDS):
            if broken.all() or broken.sum() >= wanted:
                break
            ranked = np.flatnonzero(~broken)[np.argsort(-merits[~broken], kind="stable")]
            chosen = np.concatenate([np.resize(ranked, size - size // 2), self._rng.choice(ranked, size // 2)])
            cases = source.varied(best[chosen], self._rng)
            failing = self._judge.failing(cases)
            found = np.where(failing, np.inf, self._judge.promise(cases))
            for index in np.flatnonzero(found >= merits[chosen]):
                if found[index] >= merits[row := chosen[index]]:
                    best[row], merits[row], broken[row] = cases[index], found[index], failing[index]
        return best[broken]

    def _smallest(self, source: Cases, case: np.ndarray) -> np.ndarray:
        shrunk = self._shrunk(source, case[None], EXAMPLES)
        return case if shrunk is None else shrunk

    def _shrunk(self, source: Cases, starts: np.ndarray, examples: int) -> np.ndarray | None:
        return smallest_failure(source, starts, self._judge.fails, examples=examples, number=self._number())

    def _number(self) -> int:
        return int(self._rng.integers(2**63))


def _differs(subject: Subject, rows: np.ndarray) -> np.ndarray:
    """A score too near to 0 for floating point, or for an imported model's rounding, excuses the copy."""
    model = subject.model
    scores, errors = estimate(model, rows)
    clear = (np.abs(scores) > errors + model.rounding) | (errors + model.rounding == 0)
    return clear & (subject.sides(rows) != (scores > 0 if model.strict else scores >= 0))
