"""Prove what a tabular classifier will do before it ships."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verishape.adapters import import_model as import_model
    from verishape.api import coverage as coverage
    from verishape.api import diff as diff
    from verishape.api import run_tests as run_tests
    from verishape.api import verify as verify
    from verishape.assertions import assert_passes as assert_passes
    from verishape.auditing import audit as audit
    from verishape.checking import check as check
    from verishape.errors import InputError as InputError
    from verishape.errors import InternalError as InternalError
    from verishape.errors import VerishapeWarning as VerishapeWarning
    from verishape.exporting.run import export as export
    from verishape.learn.local import LocalEnsembleClassifier as LocalEnsembleClassifier
    from verishape.learn.shapes.estimator import ShapeClassifier as ShapeClassifier
    from verishape.model import Model as Model
    from verishape.model import load_model as load_model
    from verishape.repairing.run import repair as repair
    from verishape.result import Result as Result
    from verishape.result import Verdict as Verdict
    from verishape.result import load_result as load_result
    from verishape.spec import Property as Property
    from verishape.spec import Spec as Spec
    from verishape.spec import load_spec as load_spec

__version__ = "0.1.0"

# Each name is imported when first used, so that a CI gate does not wait for the learners' libraries.
_HOMES = {
    "InputError": "errors",
    "InternalError": "errors",
    "VerishapeWarning": "errors",
    "LocalEnsembleClassifier": "learn.local",
    "ShapeClassifier": "learn.shapes.estimator",
    "Model": "model",
    "load_model": "model",
    "import_model": "adapters",
    "coverage": "api",
    "Spec": "spec",
    "Property": "spec",
    "load_spec": "spec",
    "Result": "result",
    "Verdict": "result",
    "load_result": "result",
    "verify": "api",
    "diff": "api",
    "audit": "auditing",
    "check": "checking",
    "export": "exporting.run",
    "repair": "repairing.run",
    "run_tests": "api",
    "assert_passes": "assertions",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "strategies":
        return import_module("verishape.strategies")
    if name not in _HOMES:
        raise AttributeError(f"module 'verishape' has no attribute {name!r}")
    return getattr(import_module(f"verishape.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
