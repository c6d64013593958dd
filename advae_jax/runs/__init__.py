"""The workdir and its checkpoints."""
