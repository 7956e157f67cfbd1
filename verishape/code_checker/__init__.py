"""The proof that exported C decides as its model does. It shares no code with the generator.

`source` reads the text, and rejects whatever a preprocessor could make mean something else. `execution` then runs the
code once, on an unknown input, and gets terms that say what it returns for every input. `meaning` builds the same kind
of terms from the model and the spec, and `proof` demands that the two are identical.

The few routines that work on bits, long numbers and exponentials are not run. `fixed_routines` demands that their text
is the one for which `lemmas` states what they do, and the lemmas' premises are checked at every call.
"""

from verishape.code_checker.costs import Costs
from verishape.code_checker.proof import ProvedCode, prove_code
from verishape.code_checker.source import CodeRejected

__all__ = ["CodeRejected", "Costs", "ProvedCode", "prove_code"]
