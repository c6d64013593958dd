"""The parser, and the roles of a sentence. No JAX."""
