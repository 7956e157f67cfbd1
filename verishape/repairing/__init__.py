"""Repairing a refuted model: the nearest model that can be found for which a spec is proved.

`run` is the loop, in which the prover has the last word. `requirements` restates the claims. Class properties get
`patches`. The others become linear `constraints` on the weights of an expert's `groups` of boxes, under which
`least_change` keeps the scores as close as it can; `refitting` joins those steps. `native` writes the result into the
library's own file, and `outcome` says what it cost.
"""
