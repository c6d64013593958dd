"""Pretrained architectures in Flax, and their weights. No unsupervised model uses them."""
