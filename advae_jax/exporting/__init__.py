"""Makes an export: a model that can be handed on."""
