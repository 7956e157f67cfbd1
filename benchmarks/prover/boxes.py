"""verishape beside its peers on large sums of boxes. Building each tool's model is part of its time."""

from box_peers import Problem, by_cp_sat, by_highs, by_veritas, by_z3
from timing import race

PEERS = {
    "Veritas": ("veritas", by_veritas),
    "HiGHS": ("highspy", by_highs),
    "CP-SAT": ("ortools.sat.python.cp_model", by_cp_sat),
    "Z3": ("z3", by_z3),
}

if __name__ == "__main__":
    race(__doc__, PEERS, Problem.of)
