"""The spelling of a word that an edit writes."""


def article(word: str) -> str:
    """Either "a" or "an", to stand before `word`."""
    if word[1:].islower() and word[0].lower() not in "euhoxy":  # inflect takes seconds to import
        return "an" if word[0].lower() in "ai" else "a"
    import inflect

    return inflect.engine().a(word).split()[0]
