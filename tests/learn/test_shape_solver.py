"""Equation 9: the interior-point method and column generation, held against CVXPY and the whole programme."""

import numpy as np
import pytest
from shape_tables import (
    boxes_of,
    two_folds,  # noqa: F401
)

import verishape as vs
from verishape.learn.shapes.hinge import Programme, solve_hinge, solve_with_cvxpy


def programme(columns, signs, budget, costs=None, nonnegative=False):
    design = np.vstack([np.ones(len(signs)), columns, *([] if nonnegative else [-1.0 * columns])]) * signs
    return Programme(design, np.ones(len(signs)) if costs is None else costs, budget)


@pytest.mark.parametrize("solve", [solve_hinge, solve_with_cvxpy])
def test_separable_rows_have_no_loss(solve):
    assert solve(programme(np.eye(2), np.array([1.0, -1.0]), 5)).value == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("seed", range(24))
def test_the_interior_point_method_reaches_cvxpys_optimum(seed):
    rng = np.random.default_rng(seed)
    rows, count = rng.integers(5, 80), rng.integers(1, 30)
    columns = rng.random((count, rows)) < rng.random((count, 1)) if seed % 3 else rng.random((count, rows))
    columns = np.vstack([columns, columns[:1], np.zeros(rows), np.ones(rows)])  # dependent shapes
    budget, costs = 10 ** rng.uniform(-1, 2.5), 10 ** rng.uniform(-1, 1, rows)
    problem = programme(columns, rng.choice([-1.0, 1.0], rows), budget, costs, nonnegative=seed % 2 == 1)
    ours = solve_hinge(problem)
    assert ours.value == pytest.approx(solve_with_cvxpy(problem).value, abs=1e-5 * costs.sum())
    assert np.abs(ours.weights[1:]).sum() <= budget * (1 + 1e-9)
    assert ours.weights[1:].min() >= 0


def test_nested_half_spaces_in_any_order_and_direction_reach_the_same_optimum():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3))
    signs = np.where(X.sum(axis=1) + rng.normal(size=300) > 0, 1.0, -1.0)
    columns = np.array([(X[:, j % 3] > rng.normal()) * rng.choice([-1, 1]) for j in range(120)])
    problem = programme(columns, signs, 10)
    assert solve_hinge(problem).value == pytest.approx(solve_with_cvxpy(problem).value, rel=1e-6)


@pytest.mark.parametrize("solver", ["interior", "cvxpy"])
@pytest.mark.parametrize("dictionary", ["halfspaces", "slabs", "listed"])
def test_column_generation_reaches_the_optimum_of_the_whole_dictionary(dictionary, solver):
    rng = np.random.default_rng(1)
    X = rng.integers(0, 8, (150, 3)).astype(float)
    signs = np.where(np.abs(X[:, 0] - 3.5) + X[:, 1] / 2 + rng.normal(0, 0.7, 150) > 3.7, 1.0, -1.0)
    ends = [(low, high) for high in range(8) for low in range(-1, high) if dictionary != "halfspaces" or high == 7]
    columns = [(X[:, j] > low) & (X[:, j] <= high) for j in range(3) for low, high in ends]
    if dictionary == "listed":
        dictionary = [{f"x{j}": {"gt": low, "le": high}} for j in range(3) for low, high in ends]
    fitted = vs.ShapeClassifier(dictionary=dictionary, loss="hinge", budget=5, max_shapes=None, solver=solver)
    loss = np.maximum(1 - signs * fitted.fit(X, signs).decision_function(X), 0).sum()
    assert loss == pytest.approx(solve_with_cvxpy(programme(np.array(columns), signs, 5)).value, rel=3e-3)
    assert fitted.budget_ == sum(abs(box.weight) for box in boxes_of(fitted)) <= 5
