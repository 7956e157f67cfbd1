"""The prover against enumeration, on as many seeded random models as there is time for.

python tests/soak.py 20000 [--first SEED] [--engine smt] [--edges]
"""

import argparse
import sys
import tempfile
from collections import Counter

from edge_cases import EdgeCase
from forest_cases import ForestCase
from general_cases import GeneralCase
from prover_cases import Case

import verishape as vs
from verishape.checker import check_folder
from verishape.prove import solving
from verishape.prove.solving import PLAIN_STEPS

CASES = (Case, GeneralCase, GeneralCase, Case, ForestCase)


def disagreements(seed, tally, engine="auto", cases=Case):
    """Each verdict that is not the true one, and each certificate that the checker rejects."""
    case = cases.random(seed)
    truth = case.verdicts()
    with tempfile.TemporaryDirectory() as folder:
        result = vs.verify(case.model, case.spec, engine=engine, timeout=case.SECONDS, proofs=folder)
        checked = {entry.id: entry for entry in check_folder(folder)}
    for entry in result.properties:
        tally[str(entry.verdict)] += 1
        if entry.verdict not in truth[entry.id].split():
            yield f"seed {seed}, {entry.id}: {entry.verdict} ({entry.reason}), but it is {truth[entry.id]}"
        if checked[entry.id].stands == (entry.evidence == "solver"):
            yield f"seed {seed}, {entry.id}: {entry.evidence}, but {checked[entry.id].detail}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--engine", default="auto")
    parser.add_argument("--edges", action="store_true", help="draw cases at the edges of the doubles")
    arguments, tally = parser.parse_args(), Counter()
    kinds = (EdgeCase,) if arguments.edges else CASES
    for seed in range(arguments.first, arguments.first + arguments.models):
        solving.PLAIN_STEPS = PLAIN_STEPS if seed % 2 else {}  # or models this small would seldom need multipliers
        try:
            lines = list(disagreements(seed, tally, arguments.engine, kinds[seed % len(kinds)]))
        except vs.InternalError as error:
            lines = [f"seed {seed}: {error!r}"]
        for line in lines:
            tally["disagreements"] += 1
            print(line, flush=True)
    print(dict(tally))
    return int(tally["disagreements"] > 0)


if __name__ == "__main__":
    sys.exit(main())
