"""verishape beside its peers on `invariant` properties with a `band`, of large XGBoost models."""

from pair_peers import Problem, by_cp_sat, by_highs, by_veritas
from timing import race

PEERS = {
    "Veritas": ("veritas", by_veritas),
    "HiGHS": ("highspy", by_highs),
    "CP-SAT": ("ortools.sat.python.cp_model", by_cp_sat),
}

if __name__ == "__main__":
    race(__doc__, PEERS, Problem.of)
