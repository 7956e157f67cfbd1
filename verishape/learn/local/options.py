"""The estimator's arguments, as the parts of the learner read them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Progress = Callable[[str], None]


@dataclass(kw_only=True, repr=False, eq=False)
class LocalOptions:
    """`LocalEnsembleClassifier` takes its constructor from here, and says what each argument means."""

    preferred_class: Any = None
    max_preferred_error: float | None = None
    confidence: float = 0.95
    max_off_switches: int = 4
    dim_limit: int = 2
    local_model: str = "svm"
    gamma: float | None = None
    C: float | None = None
    preferred_cost: float | None = None
    scale: bool = True
    pair_features: int = 0
    formulas: Any = "none"
    confine: bool = True
    margin: float = 0.0
    max_models: int | None = 8
    min_gain: float | None = None
    max_support_vectors: int | None = 30
    max_projections: int | None = 10
    spec: Any = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: Any = False
