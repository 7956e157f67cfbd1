"""What the data and tests say of a model, beside what is proved of it."""
