"""What the prover's benchmarks share: timed answers, and the table of them."""

import argparse
import json
import statistics
import time
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import verishape as vs
from verishape.prove.boxes import loops
from verishape.spec import bind


@dataclass(frozen=True)
class Timed:
    query: str
    verdict: str  # proved, refuted or unknown
    seconds: float


def timed(query, decide, *arguments):
    start = time.perf_counter()
    verdict = decide(*arguments)
    return Timed(query, verdict, time.perf_counter() - start)


def warm_up():
    """Imports and compilation are one-off costs, for the peers as for verishape."""
    loops.compiled()
    import_module("verishape.api")


def cases(folder):
    """Each case's name, model, spec and known verdicts."""
    for path in sorted(Path(folder).rglob("expected.json")):
        known = {id: entry["verdict"] for id, entry in json.loads(path.read_text()).items()}
        yield (
            path.parent.name,
            vs.load_model(path.parent / "model.json"),
            vs.load_spec(path.parent / "spec.toml"),
            known,
        )


def verishape_times(name, model, spec, limit, **options):
    """The whole call is counted, with its counterexamples, regions and record, and shared among the properties."""
    start = time.perf_counter()
    result = vs.verify(model, spec, timeout=limit, **options)
    rest = (time.perf_counter() - start - sum(result.run.seconds.values())) / len(result.properties)
    return [Timed(f"{name}/{p.id}", str(p.verdict), result.run.seconds[p.id] + rest) for p in result.properties]


def print_table(results, truth):
    own = sum(entry.seconds for entry in results["verishape"])
    print("| tool | decided | wrong | total s | median s | total / verishape's |\n|---|---|---|---|---|---|")
    for tool, entries in results.items():
        decided = [entry for entry in entries if entry.verdict != "unknown"]
        wrong = sum(entry.verdict != truth.get(entry.query, entry.verdict) for entry in decided)
        seconds = [entry.seconds for entry in entries]
        figures = f"{sum(seconds):.2f} | {statistics.median(seconds):.3f} | {sum(seconds) / own:.1f}"
        print(f"| {tool} | {len(decided)} of {len(entries)} | {wrong} | {figures} |")


def race(description, peers, problem_of):
    """Run verishape and each peer on a folder of cases. `problem_of` puts a model and a claim in the peers' terms."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", help="a folder of cases, each with model.json, spec.toml and expected.json")
    parser.add_argument("--limit", type=float, default=10, help="seconds for each query")
    parser.add_argument("--peers", nargs="*", default=list(peers), choices=peers)
    arguments = parser.parse_args()
    warm_up()
    results, truth = {tool: [] for tool in ["verishape", *arguments.peers]}, {}
    for name, model, spec, known in cases(arguments.cases):
        truth |= {f"{name}/{id}": verdict for id, verdict in known.items()}
        results["verishape"] += verishape_times(name, model, spec, arguments.limit)
        for claim in bind(spec, model).claims:
            problem = problem_of(model, claim)
            for tool in arguments.peers:
                results[tool].append(timed(f"{name}/{claim.id}", peers[tool], problem, arguments.limit))
    print_table(results, truth)
