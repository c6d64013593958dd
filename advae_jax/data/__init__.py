"""Files and datasets → sentences → ids → batches. NumPy only."""
