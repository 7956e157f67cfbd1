"""Exports of random models against the exact evaluator, for longer than the tests run.

Usage: python tests/export_soak.py COUNT [--first SEED] [--mutants EACH]

Each is checked, compiled by gcc at -O0 and -O2 and under the sanitizers, and run on awkward inputs and its self-test.
With --mutants, its C is mutated instead, and each mutant that the checker accepts is compiled and must be right.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from export_cases import SANITIZERS, WARNINGS, Case, Code, build, compare, mutants, run

import verishape as vs
from verishape.exporting.vectors import choose_vectors

ROWS = 400


def soak(case, folder, levels=(("-O0",), ("-O2",), SANITIZERS)):
    """Assert that all is well with a case's export. Gives how many rows lay inside, and how many were declined."""
    assert vs.export(case.model, case.spec, folder=folder, inputs=case.inputs)
    rows = case.rows(ROWS)
    first, *others = (build(folder, *WARNINGS, *flags)(rows) for flags in levels)
    assert all(np.array_equal(first, other) for other in others)
    checked = vs.check(folder)
    assert checked, str(checked)
    return compare(case.model, case.spec, rows, first)


def run_self_test(folder):
    program = folder.with_suffix(".self_test")
    run(["gcc", *WARNINGS, folder / "model.c", folder / "test" / "self_test.c", "-o", program])
    run([program])


def mutate(case, folder, count):
    """Assert that every accepted mutant is right. Gives how many were tried, and how many accepted."""
    code, rows = Code(case.model, case.spec, case.inputs), case.rows(10 * ROWS)
    own_code = min(
        code.source.find(f" {name}") % len(code.source)
        for name in ("model_formula_1", "model_compare_", "model_domain_line")
    )
    changes = [{"source": text} for text in mutants(code.source, own_code)]
    changes += [{"header": text} for text in mutants(code.header)]
    changes += case.rng.sample([{"source": text} for text in mutants(code.source)], count // 5)
    tried = case.rng.sample(changes, min(count, len(changes)))
    accepted = [change for change in tried if code.is_proved(**change)]
    if accepted:
        rows = np.concatenate([rows, choose_vectors(code.target).rows.astype(rows.dtype)])
        due = code.build(folder)(rows)
    for change in accepted:
        answers = code.build(folder, **change)(rows)
        assert np.array_equal(answers[0], due[0]) and np.array_equal(answers[1] == 0, due[1] == 0), change
        assert np.all(np.abs(answers[2] - due[2]) <= answers[3] + due[3]), change
    return len(tried), len(accepted)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--mutants", type=int, default=0)
    arguments, tally = parser.parse_args(), Counter()
    for seed in range(arguments.first, arguments.first + arguments.count):
        case = Case(seed)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "export")
            try:
                if arguments.mutants:
                    tally.update(
                        dict(zip(("mutants", "accepted"), mutate(case, folder, arguments.mutants), strict=True))
                    )
                    continue
                inside, declined = soak(case, folder)
                run_self_test(folder)
                tally.update({f"{case.form} inside": inside, f"{case.form} declined": declined})
            except (AssertionError, vs.InternalError, vs.InputError) as error:
                print(f"seed {seed} ({case.form}): {type(error).__name__}: {str(error)[-1500:]}", flush=True)
                tally["failures"] += 1
    print(dict(sorted(tally.items())))
    return int(tally["failures"] > 0)


if __name__ == "__main__":
    sys.exit(main())
