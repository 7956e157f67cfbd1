"""A support vector machine that fits its data well, and changes its decision where there is none.

This is the hazard of Figure 1 in the paper on local models for safety-related classification.
Run: python examples/figure1.py docs/figure1.png
"""

import sys

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import verishape as vs

# A machine is run hot or fast, never both. It fails beyond 0.75 in either.
random = np.random.default_rng(1)
points = random.random((900, 2)).round(3)
X = pd.DataFrame(points[points.min(axis=1) < 0.3], columns=["speed", "heat"])
y = pd.Series(np.where(X.max(axis=1) > 0.75, "failure", "ok"), name="state")

svm = SVC(gamma=12, C=100).fit(X, y)
print(f"Accuracy on the data: {svm.score(X, y):.1%}\n")

spec = vs.Spec(
    domain={"speed": {"min": 0, "max": 1}, "heat": {"min": 0, "max": 1}},
    coverage={"fail_on_risky_gaps": True},
)
result = vs.coverage(svm, spec, (X, y))
print(result.coverage)

if len(sys.argv) > 1:
    result.coverage.plot(features=["speed", "heat"]).savefig(sys.argv[1], dpi=130)
