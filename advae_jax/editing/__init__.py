"""`Run`, its edits and their results."""
