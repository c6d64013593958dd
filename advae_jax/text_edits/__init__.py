"""The grammar of English by which text edits change a sentence. It knows no model."""
