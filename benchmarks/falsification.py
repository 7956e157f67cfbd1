"""How many of the properties that are known to be false the tests falsify, and what each part of them adds.

    python benchmarks/falsification.py FOLDER... [--seeds 3] [--max-inputs 5000] [--methods all plain ...]

A case is a folder with model.json, spec.toml and expected.json, of which only the verdicts are read. The method `all`
is `verishape test`, which also runs on the true properties; the others are described in METHODS.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from verishape import Spec, load_model
from verishape.falsify import MAX_INPUTS, run_tests, search, violations
from verishape.falsify.region import Region
from verishape.falsify.sampling import Sampler
from verishape.spec import bind
from verishape.spec.replay import refutes, speaks_of

ONLY_HYPOTHESIS = patch.object(search, "HYPOTHESIS_SHARE", 1)
METHODS = {
    "all": [],
    "plain": [],  # a Hypothesis test with a plain strategy for each feature
    "strategies": [ONLY_HYPOTHESIS],
    "strategies-untargeted": [ONLY_HYPOTHESIS, patch.object(search, "target", float)],
    "no-boxes": [patch.object(Sampler, "moved_into_boxes", lambda self, rows, *_: rows)],
    "no-newton": [patch.object(Region, "_comparisons_met", lambda self, comparisons, rows, free: rows)],
    "no-exact": [patch.object(violations, "CLOSE_CALLS", 0)],
}


def plain_values(bound, name):
    allowed, categories = bound.domain[name], bound.model.feature(name).categories
    if categories is not None:
        values = st.sampled_from([category for category in categories if allowed.holds(category)])
    elif name in bound.integers:
        values = st.integers(*(None if end is None else int(end) for end in (allowed.ge, allowed.le))).map(float)
    else:
        values = st.floats(allowed.ge, allowed.le, allow_nan=False, allow_infinity=False)
    return values | st.none() if allowed.or_missing else values


def plainly_falsified(bound, claim, number, max_inputs):
    """The test that a Hypothesis user would write: a strategy for each feature, and `assume` for the region."""
    firsts = st.fixed_dictionaries({name: plain_values(bound, name) for name in bound.domain})
    changes = st.fixed_dictionaries({name: plain_values(bound, name) for name in claim.varied})

    @seed(number)
    @settings(
        max_examples=max_inputs // (1 + bool(claim.varied)),
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(firsts, changes)
    def holds(first, change):
        orders = [[first, first | change], [first | change, first]] if change else [[first]]
        assume(any(speaks_of(bound, claim, points) for points in orders))
        assert not any(refutes(bound, claim, points) for points in orders)

    try:
        holds()
    except Exception as error:
        return isinstance(error, AssertionError)
    return False


def measure(folder, method, seeds, max_inputs):
    tally = Counter()
    for case in sorted(path.parent for path in folder.rglob("expected.json")):
        expected = {id: entry["verdict"] for id, entry in json.loads((case / "expected.json").read_text()).items()}
        bound = bind(case / "spec.toml", load_model(case / "model.json"))
        claims = [claim for claim in bound.claims if method == "all" or expected[claim.id] == "refuted"]
        no_verdicts = run_tests(bound.given_model, Spec())  # which keeps the prover out of the times
        for number in range(seeds):
            start = time.process_time()
            if method == "plain":
                found = [plainly_falsified(bound, claim, number, max_inputs) for claim in claims]
            else:
                options = {"seed": number, "max_inputs": max_inputs, "only": [claim.id for claim in claims]}
                tests = run_tests(bound.given_model, bound.spec, verified=no_verdicts, **options).tests
                found = [test.outcome == "falsified" for test in tests]
                tally["idle"] += sum(test.outcome == "not_run" and expected[test.id] != "vacuous" for test in tests)
            tally["seconds"] += time.process_time() - start
            for claim, falsified in zip(claims, found, strict=True):
                false = expected[claim.id] == "refuted"
                tally.update(tests=1, false=false, found=false and falsified, wrong=falsified and not false)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-inputs", type=int, default=MAX_INPUTS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["all"])
    arguments = parser.parse_args()
    for method in arguments.methods:
        for folder in arguments.folders:
            with ExitStack() as stack:
                for change in METHODS[method]:
                    stack.enter_context(change)
                tally = measure(folder, method, arguments.seeds, arguments.max_inputs)
            print(
                f"{method}, {folder.name}: falsified {tally['found']} of {tally['false']} false properties and "
                f"{tally['wrong']} true ones; found no input for {tally['idle']} that have one; "
                f"{1000 * tally['seconds'] / tally['tests']:.0f} ms of CPU time for each property",
                flush=True,
            )


if __name__ == "__main__":
    main()
