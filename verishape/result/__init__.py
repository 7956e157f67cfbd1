"""The frozen record of verdicts, tests and gaps, which every output renders."""

from verishape.result.record import Inputs, Result, Run, load_result
from verishape.result.verdicts import Counterexample, PropertyResult, Verdict

__all__ = ["Counterexample", "Inputs", "PropertyResult", "Result", "Run", "Verdict", "load_result"]
