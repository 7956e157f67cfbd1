"""Shipping a model: C that is proved to decide as it does, with a guard, test vectors, a self-test and a sheet.

`run` has the steps, and `c` writes the code. What proves the code is `verishape.code_checker`.
"""
