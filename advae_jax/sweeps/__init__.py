"""Many runs: planning them, running them here or on Slurm, and averaging their scores."""
