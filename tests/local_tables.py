"""Small made-up tables for the local ensemble."""

import numpy as np
import pandas as pd

PAPER = {"dim_limit": 2, "gamma": 0.2, "C": 5, "preferred_cost": 10, "scale": False}


def cubes(seed):
    random = np.random.default_rng(seed)
    X = np.vstack([random.normal(0, 0.2, (100, 3)), *(random.normal(corner, 0.2, (50, 3)) for corner in np.eye(3))])
    return X, np.repeat([0, 1], [100, 150])


def machines(seed=0, rows=400, noise=0.3):
    """Failures come with load and wear, and sooner for grade L. Some cells are missing."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "load": random.uniform(0, 100, rows).round(1),
            "wear": random.integers(0, 200, rows).astype(float),
            "humidity": random.normal(50, 10, rows).round(),
            "grade": random.choice(["L", "M", "H"], rows),
            "shift": random.choice(["day", "night"], rows),
        }
    )
    strain = X["load"] / 25 + X["wear"] / 80 + (X["grade"] == "L") + noise * random.normal(size=rows)
    X["humidity"] = X["humidity"].mask(random.random(rows) < 0.1)
    X["wear"] = X["wear"].mask(random.random(rows) < 0.03)
    X["shift"] = X["shift"].mask(random.random(rows) < 0.05)
    return X, pd.Series(np.where(strain > 4.2, "failure", "ok"), name="state")


STAGES = ["none", "belt", "airbag"]  # in order of cost, which is not their sorted order


def crashes(seed=0, rows=450, noise=0.3):
    """The harder a crash, the later the stage that it calls for."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "speed": random.uniform(0, 60, rows).round(1),
            "jerk": random.uniform(0, 10, rows).round(2),
            "seat": random.choice(["rear", "middle", "front"], rows),
        }
    )
    severity = X["speed"] / 10 + X["jerk"] / 3 + 0.5 * (X["seat"] == "front") + noise * random.normal(size=rows)
    return X, pd.Series(np.take(STAGES, np.digitize(severity, [4, 6])), name="stage")
