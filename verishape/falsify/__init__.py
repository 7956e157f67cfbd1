"""Properties as Hypothesis tests, and the builders of their inputs."""

from verishape.falsify.runner import MAX_INPUTS, run_tests

__all__ = ["MAX_INPUTS", "run_tests"]
