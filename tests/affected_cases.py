"""Which rows a failure affects, by trying every input. `python tests/affected_cases.py 2000` is a long soak."""

import random
import sys
import tempfile
from collections import Counter

from forest_cases import ForestCase
from general_cases import GeneralCase
from prover_cases import Case

import verishape as vs
from verishape.expressions.predicates import holds
from verishape.model import exact
from verishape.spec import bind

ROWS = 8


def random_case(seed):
    """Of the plain forms, whose features may take any double; of all the other forms; or with a forest."""
    case = (Case, GeneralCase, ForestCase)[seed % 3].random(seed)
    rng = random.Random(seed)
    rows = [{column.name: rng.choice(column.values) for column in case.columns} for _ in range(rng.randint(1, ROWS))]
    return GeneralCase(case.columns, case.model, case.spec), rows


def brute_force(case, claim, rows):
    """The numbers of the affected rows, and how many rows the claim speaks of."""
    bound = bind(case.spec, case.model)
    shared = [column.name for column in case.columns if column.name not in claim.varied]
    near = [point for point in case.inputs() if any(all(point[n] == row[n] for n in shared) for row in rows)]
    scores = [(point, exact.evaluate(case.model, point).scores) for point in near]
    inside = [n for n, row in enumerate(rows) if holds(bound.assume, row) and holds(claim.region, row)]
    involved = [
        point
        for x, y, first, second in case.pairs(bound, claim, scores)
        if case.breaks(claim.prop, first, second)
        for point in ([x] if claim.prop.radius else [x, y])
    ]
    return [number for number in inside if rows[number] in involved], len(inside)


def disagreements(seed, tally, folder):
    case, rows = random_case(seed)
    bound, result = bind(case.spec, case.model), vs.verify(case.model, case.spec, rows, timeout=5, proofs=folder)
    failed = [entry for entry in vs.check(folder, data=rows).entries if not (entry.stands or entry.evidence_absent)]
    yield from (f"seed {seed}: {entry.text}" for entry in failed)
    sampled = {column.name for column in case.columns if column.kind == "dense"}
    for claim, entry in zip(bound.claims, result, strict=True):
        if entry.verdict != "refuted":
            continue
        (numbers, inside), found, origin = brute_force(case, claim, rows), entry.affected, entry.counterexample.origin
        tally[entry.reach] += 1
        tally["undecided"] += found.undecided
        if not sampled.isdisjoint(claim.varied):
            numbers = sorted({*numbers, *entry.affected_rows})
        if (list(entry.affected_rows), found.rows, found.of, found.undecided) != (numbers, len(numbers), inside, 0):
            yield f"seed {seed}, {claim.id}: {found} and {entry.affected_rows}, not {numbers} of {inside}"
        if origin and entry.counterexample.points[origin.place] | origin.changed != rows[origin.row]:
            yield f"seed {seed}, {claim.id}: the counterexample is not made from row {origin.row}"
        if numbers and (not origin or origin.changed or origin.row not in numbers):
            yield f"seed {seed}, {claim.id}: the counterexample is no affected row"
        tally["from no row"] += origin is None


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as folder:
            for line in disagreements(seed, tally, folder):
                print(line)
    print(tally)
