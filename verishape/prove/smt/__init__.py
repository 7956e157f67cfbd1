"""Queries as SMT-LIB, decided by Z3 or cvc5 with the help of bounds on the kernels."""
