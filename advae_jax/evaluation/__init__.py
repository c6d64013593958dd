"""The evaluation protocol, on the host. It takes functions and arrays, and imports no JAX."""
