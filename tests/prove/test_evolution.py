from itertools import islice

import numpy as np

from verishape.prove.evolution import generations, mutated


def test_generations_climb_a_peak_and_leave_a_fixed_variable_alone():
    rng, peak, scales = np.random.default_rng(0), np.array([0.3, 0.7, 2.0]), np.array([1.0, 1.0, 0.0, np.nan])

    def fresh():
        return np.column_stack([rng.random((100, 2)), rng.integers(5, size=100), np.full(100, 9.0)])

    def merit(points):
        return np.where(points[:, 0] < 0.1, np.nan, -np.square(points[:, :3] - peak).sum(axis=1))

    donors = fresh() * [1, 1, 1, 0]
    evolving = generations(fresh, lambda parents: mutated(parents, donors, scales, [], rng), merit, 100, rng)
    found = list(islice(evolving, 15))
    assert max(merits[0] for _, merits in found) > -1e-6
    for points, merits in found:
        assert (merits[:-1] >= merits[1:]).all()
        assert (points[:, 2] % 1 == 0).all() and (points[:, 3] == 9).all()
