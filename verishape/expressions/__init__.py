"""The expression language of specs and models.

A *formula* is arithmetic on numeric features, and its value is the exact real one. A *predicate* is true or false of an
input. Both are plain data: `syntax` and `reading` make them from text, and `columns` evaluates them on many rows.
"""
