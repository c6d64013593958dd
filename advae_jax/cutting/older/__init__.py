"""The cutters of consecutive phrases, for the family `phrase_advae`."""
