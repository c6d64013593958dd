"""A model with its weights, as compiled and batched functions over NumPy arrays."""
