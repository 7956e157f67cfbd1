"""Where data backs a model and its spec, and where none does."""
