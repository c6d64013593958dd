"""The workdir, its checkpoints, and the restored model that `advae_jax.load` returns."""
