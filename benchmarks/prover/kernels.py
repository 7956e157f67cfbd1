"""verishape beside cvc5 and plain interval splitting, on ensembles of Gaussian experts."""

import argparse

import kernel_peers
from timing import cases, print_table, timed, verishape_times, warm_up

from verishape.spec import bind

PEERS = {"intervals": kernel_peers.by_intervals, "cvc5": kernel_peers.by_cvc5}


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
        for claim in bind(spec, model).claims:
            problem = kernel_peers.Problem.of(model, claim)
            for tool in arguments.peers:
                results[tool].append(timed(f"{name}/{claim.id}", PEERS[tool], problem, arguments.limit))
    print_table(results, truth)


if __name__ == "__main__":
    main()
