"""Training under a spec, as far as the learners share it.

`requirements` restates the spec's claims in a learner's terms. `cover` finds boxes around the regions in which only
some classes are allowed. `enforcer` hands the prover's counterexamples to a learner until its model is proved.
"""

from verishape.learn.enforcement.cover import RequirementBox, Restriction
from verishape.learn.enforcement.enforcer import Enforcement, Enforcer, Violation

__all__ = ["Enforcement", "Enforcer", "RequirementBox", "Restriction", "Violation"]
