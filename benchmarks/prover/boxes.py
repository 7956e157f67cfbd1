"""verishape beside its peers on large sums of boxes. Building each tool's model is part of its time."""

from box_peers import Problem, by_cp_sat, by_highs, by_veritas, by_z3
from timing import race

if __name__ == "__main__":
    race(__doc__, {"Veritas": by_veritas, "HiGHS": by_highs, "CP-SAT": by_cp_sat, "Z3": by_z3}, Problem.of)
