"""Bounds on large sums of boxes and trees, by dual decomposition."""
