"""How the shape model's fit time and peak memory grow with rows of 20 features, up to a million."""

import resource
import time

import numpy as np

import verishape as vs


def table(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 20))
    log_odds = X[:, 0] + 3 * ((X[:, 1] > 0.5) & (X[:, 2] < 0)) - 2 * (np.abs(X[:, 3]) > 1) + X[:, 4] * X[:, 5]
    return X, log_odds > rng.logistic(size=rows)


if __name__ == "__main__":
    for count in (10_000, 100_000, 300_000, 1_000_000):
        estimator, (X, y), start = vs.ShapeClassifier(), table(count, 0), time.process_time()
        estimator.fit(X, y)
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        accuracy = estimator.score(*table(100_000, 1))
        print(f"{count:>9,} rows: {seconds:5.1f} s, peak {peak:.2f} GB, test accuracy {accuracy:.2%}", flush=True)
