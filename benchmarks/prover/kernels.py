"""verishape beside cvc5 and plain interval splitting, on ensembles of Gaussian experts."""

from kernel_peers import Problem, by_cvc5, by_intervals
from timing import race

if __name__ == "__main__":
    race(__doc__, {"intervals": ("numpy", by_intervals), "cvc5": ("cvc5", by_cvc5)}, Problem.of)
