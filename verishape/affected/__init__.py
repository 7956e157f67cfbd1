"""Which rows of a table break a claim, alone or with a *partner*: the other input of a pair. No solver is used.

`sweep` searches for all rows at once. It splits the `cells` of each row's partners, bounds the scores over them
(`ranges`, `leaves`, `forests`, `score_bounds`),
and compares the bounds with the claim's demand (`judging`). The prover decides what that leaves open,
and the checker repeats the sweep.
"""
