"""Figures, HTML and tables. Reads results and computes none."""
