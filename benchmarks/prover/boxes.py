"""verishape beside its peers on large sums of boxes. Building each tool's model is part of its time."""

import argparse

import box_peers
from timing import cases, print_table, timed, verishape_times, warm_up

PEERS = {
    "Veritas": box_peers.by_veritas,
    "HiGHS": box_peers.by_highs,
    "CP-SAT": box_peers.by_cp_sat,
    "Z3": box_peers.by_z3,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", help="a folder of cases, each with model.json, spec.toml and expected.json")
    parser.add_argument("--limit", type=float, default=10, help="seconds for each query")
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=PEERS)
    arguments = parser.parse_args()
    warm_up()
    results, truth = {tool: [] for tool in ["verishape", *arguments.peers]}, {}
    for name, model, spec, known in cases(arguments.cases):
        truth |= {f"{name}/{id}": verdict for id, verdict in known.items()}
        results["verishape"] += verishape_times(name, model, spec, arguments.limit)
        for prop in spec.properties:
            problem = box_peers.Problem.of(model, prop)
            for tool in arguments.peers:
                results[tool].append(timed(f"{name}/{prop.id}", PEERS[tool], problem, arguments.limit))
    print_table(results, truth)


if __name__ == "__main__":
    main()
