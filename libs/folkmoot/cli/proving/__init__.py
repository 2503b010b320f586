"""Making and checking proofs of the record."""
