"""How many of the properties that are known to be false the tests falsify, beside plain Hypothesis strategies.

    python benchmarks/falsification.py FOLDER... [--seeds 3] [--max-inputs 5000] [--plain]

A case is a folder with model.json, spec.toml and expected.json, of which only the verdicts are read.
"""

import argparse
import json
import time
from collections import Counter
from pathlib import Path

from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st

from verishape import load_model
from verishape.falsify import MAX_INPUTS, run_tests
from verishape.geometry import Value
from verishape.spec import BoundSpec, Claim, bind
from verishape.spec.replay import refutes, speaks_of


def plain_values(bound: BoundSpec, name: str) -> st.SearchStrategy[Value]:
    allowed, categories = bound.domain[name], bound.model.feature(name).categories
    if categories is not None:
        values = st.sampled_from([category for category in categories if allowed.holds(category)])
    elif name in bound.integers:
        values = st.integers(*(None if end is None else int(end) for end in (allowed.ge, allowed.le))).map(float)
    else:
        values = st.floats(allowed.ge, allowed.le, allow_nan=False, allow_infinity=False)
    return values | st.none() if allowed.or_missing else values


def plainly_falsified(bound: BoundSpec, claim: Claim, number: int, examples: int) -> bool:
    """The test that a Hypothesis user would write: a strategy for each feature, and `assume` for the region."""
    firsts = st.fixed_dictionaries({name: plain_values(bound, name) for name in bound.domain})
    changes = st.fixed_dictionaries({name: plain_values(bound, name) for name in claim.varied})

    @seed(number)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(firsts, changes)
    def holds(first: dict[str, Value], change: dict[str, Value]) -> None:
        orders = [[first, first | change], [first | change, first]] if change else [[first]]
        assume(any(speaks_of(bound, claim, points) for points in orders))
        assert not any(refutes(bound, claim, points) for points in orders)

    try:
        holds()
    except Exception as error:
        return isinstance(error, AssertionError)
    return False


def measure(folder: Path, seeds: int, max_inputs: int, plain: bool) -> Counter[str]:
    tally: Counter[str] = Counter()
    for case in sorted(path.parent for path in folder.rglob("expected.json")):
        expected = json.loads((case / "expected.json").read_text("utf-8"))
        bound = bind(case / "spec.toml", load_model(case / "model.json"))
        for number in range(seeds):
            start = time.process_time()
            tests = run_tests(bound.model, bound.spec, seed=number, max_inputs=max_inputs).tests or ()
            tally["milliseconds"] += round(1000 * (time.process_time() - start))
            for claim, test in zip(bound.claims, tests, strict=True):
                refuted, falsified = expected[test.id]["verdict"] == "refuted", test.outcome == "falsified"
                idle = test.outcome == "not_run" and expected[test.id]["verdict"] != "vacuous"
                tally.update(tests=1, refuted=refuted, found=refuted and falsified, wrong=falsified and not refuted)
                if refuted != falsified or idle:
                    print(f"  {case.name} {test.id}, seed {number}: {test.outcome}, {expected[test.id]['verdict']}")
                if plain and refuted:
                    tally["plain"] += plainly_falsified(bound, claim, number, max_inputs // (1 + bool(claim.varied)))
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--max-inputs", type=int, default=MAX_INPUTS)
    parser.add_argument("--plain", action="store_true", help="also run plain strategies on as many inputs")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        tally = measure(folder, arguments.seeds, arguments.max_inputs, arguments.plain)
        peer = f" (plain strategies: {tally['plain']})" if arguments.plain else ""
        print(
            f"{folder.name}: falsified {tally['found']} of {tally['refuted']}{peer}, and {tally['wrong']} true ones; "
            f"{tally['milliseconds'] / tally['tests']:.0f} ms of CPU time for each property"
        )


if __name__ == "__main__":
    main()
