"""The shipped configs. `advae_jax/settings.py` explains every key."""
