"""Equation 9 on 32 half-spaces for each numeric feature of a table: the interior-point method beside CVXPY.

Usage: python benchmarks/shapes_solver.py magic_telescope.csv
"""

import sys
import time

import cvxpy  # noqa: F401 (so that its import is not timed)
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

from verishape.learn.shapes.hinge import Programme, solve_hinge, solve_with_cvxpy

CUTS, BUDGET = 32, 20.0

if __name__ == "__main__":
    frame = pd.read_csv(sys.argv[1])
    frame, _ = train_test_split(frame, test_size=0.3, stratify=frame.iloc[:, -1], random_state=0)
    X, signs = frame.iloc[:, :-1].to_numpy(float), np.where(frame.iloc[:, -1] == frame.iloc[0, -1], 1.0, -1.0)
    shapes = [column > cut for column in X.T for cut in np.quantile(column, np.arange(1, CUTS + 1) / (CUTS + 1))]
    either_sign = [sign * shape for shape in shapes for sign in (1.0, -1.0)]
    programme = Programme(np.array([np.ones(len(X)), *either_sign]) * signs, np.ones(len(X)), BUDGET)
    print(f"{len(X):,} rows, {len(shapes)} half-spaces, budget {BUDGET:g}")
    for solve in (solve_hinge, solve_with_cvxpy):
        start = time.process_time()
        solution = solve(programme)
        print(f"{solve.__name__:17} mean loss {solution.value / len(X):.8f} in {time.process_time() - start:.2f} s")
