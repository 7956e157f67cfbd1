"""What the prover's benchmarks share: each tool timed in a process of its own, and the table of that."""

import argparse
import gzip
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import verishape as vs


@dataclass(frozen=True)
class Timed:
    query: str
    verdict: str  # proved, refuted or unknown
    seconds: float


def timed(query, decide, *arguments):
    start = time.perf_counter()
    verdict = decide(*arguments)
    return Timed(query, verdict, time.perf_counter() - start)


def model_file(case, scratch):
    """A case has a verishape model, or an XGBoost one to import."""
    if (case / "model.json").exists():
        return case / "model.json"
    (scratch / "xgboost.json").write_bytes(gzip.decompress((case / "xgboost.json.gz").read_bytes()))
    vs.import_model(scratch / "xgboost.json").save(scratch / "model.json")
    return scratch / "model.json"


def by_command_line(case, model, limit, scratch):
    """Each property's time, as the result reports it."""
    flags = ["--timeout", str(limit), "--json", scratch / "result.json"]
    subprocess.run(
        [sys.executable, "-m", "verishape", "verify", model, case / "spec.toml", *flags], capture_output=True
    )
    result = json.loads((scratch / "result.json").read_text())
    return [Timed(f"{case}/{p['id']}", p["verdict"], result["run"]["seconds"][p["id"]]) for p in result["properties"]]


def by_peer(peer, problems, limit):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_decide_all, *peer, problems, limit).result()


def _decide_all(library, decide, problems, limit):
    import_module(library)  # this counts for the whole process, and not for the first query
    return [timed(query, decide, problem, limit) for query, problem in problems.items()]


def print_table(results, truth, whole=None):
    own = sum(entry.seconds for entry in results["verishape"])
    print(
        "| tool | decided | wrong | in queries, s | median, s | as a multiple | whole processes, s |\n"
        + "|---" * 7
        + "|"
    )
    for tool, entries in results.items():
        decided = [entry for entry in entries if entry.verdict != "unknown"]
        wrong = sum(entry.verdict != truth.get(entry.query, entry.verdict) for entry in decided)
        seconds = [entry.seconds for entry in entries]
        figures = f"{sum(seconds):.2f} | {statistics.median(seconds):.3f} | {sum(seconds) / own:.1f}"
        processes = f"{whole[tool]:.1f}" if whole else ""
        print(f"| {tool} | {len(decided)} of {len(entries)} | {wrong} | {figures} | {processes} |")


def race(description, peers, problem_of):
    """Run verishape and each peer on folders of cases.

    A peer is its library's name and a function. `problem_of` puts a model and a claim in the peers' terms.
    """
    from verishape.spec import bind

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="of cases, each with a model, spec.toml and expected.json"
    )
    parser.add_argument("--limit", type=float, default=10, help="seconds for each query")
    parser.add_argument("--peers", nargs="*", default=list(peers), choices=peers)
    arguments = parser.parse_args()
    tools = ["verishape", *arguments.peers]
    results, whole, truth = {tool: [] for tool in tools}, dict.fromkeys(tools, 0.0), {}
    for case in sorted(path.parent for folder in arguments.folders for path in folder.rglob("expected.json")):
        known = json.loads((case / "expected.json").read_text())
        truth |= {f"{case}/{id}": entry["verdict"] for id, entry in known.items() if entry["verdict"] != "unknown"}
        with tempfile.TemporaryDirectory() as scratch:
            path = model_file(case, Path(scratch))
            bound = bind(vs.load_spec(case / "spec.toml"), vs.load_model(path))
            problems = {f"{case}/{claim.id}": problem_of(bound.model, claim) for claim in bound.claims}
            for tool in tools:
                start = time.perf_counter()
                if tool == "verishape":
                    results[tool] += by_command_line(case, path, arguments.limit, Path(scratch))
                else:
                    results[tool] += by_peer(peers[tool], problems, arguments.limit)
                whole[tool] += time.perf_counter() - start
    print_table(results, truth, whole)
