"""What a property claims, as queries for a counterexample. Trusted: the prover and the checker both start here."""
