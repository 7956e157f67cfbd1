"""Arithmetic that knows nothing of models: directed rounding, short numbers, quantile bins, confidence bounds."""
