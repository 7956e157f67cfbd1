"""The generator of C. Nothing here is trusted: `verishape.code_checker` proves what it wrote.

Code is written with the prefix `model_`, which `program` replaces at the end. No local name has an underscore, so none
can clash with a prefix. `routines/` holds the code that is the same for every model.
"""
