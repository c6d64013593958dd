"""A run and the protocol → a record of scores, on disk."""
