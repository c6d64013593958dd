"""Tokens → text as people write it, near enough."""

import re

CLITIC = re.compile(r"(n['’]t|['’](s|re|ve|ll|d|m))\b", re.IGNORECASE)
_SPACE_TOO_MANY = re.compile(rf" (?=[.,!?;:%)\]]|{CLITIC.pattern})|(?<=[$(\[]) ")


def detokenize(tokens: str) -> str:
    """Attaches marks and clitics, and restores the capital of "I"."""
    text = re.sub(r'" (.+?) "', r'"\1"', _SPACE_TOO_MANY.sub("", tokens))
    return re.sub(r"(?<![\w.-])i(?![\w-]|\.\w)", "I", text)
