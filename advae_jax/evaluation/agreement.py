"""Agreement: after a subject swap, does "is" become "are" where it should?"""

from advae_jax.syntax.parses import Parse
from advae_jax.syntax.roles import core_roles

_PLURAL_OF = {"is": "are", "was": "were", "has": "have"}
_SINGULAR_OF = {plural: singular for singular, plural in _PLURAL_OF.items()}
_OTHER_NUMBER = _PLURAL_OF | _SINGULAR_OF


def _marked_verb(parse: Parse) -> str | None:
    """The word after the subject, if it shows the subject's number. "I" fits neither column."""
    subject = core_roles(parse).get("subj")
    if not subject or parse.text(subject) == "i":
        return None
    following = "".join(parse.words[subject[-1] + 1 : subject[-1] + 2])
    return following if following in _OTHER_NUMBER else None


def agrees(a: Parse, b: Parse, result: str) -> bool | None:
    """Whether a's verb has taken the number of b's subject; None if that isn't at stake."""
    own, other = _marked_verb(a), _marked_verb(b)
    if not own or not other or (own in _PLURAL_OF) == (other in _PLURAL_OF):
        return None
    # Any such words inside the new subject come first.
    inside = sum(b.words[index] in _OTHER_NUMBER for index in core_roles(b)["subj"])
    found = [word for word in result.split() if word in _OTHER_NUMBER]
    return found[inside : inside + 1] == [_OTHER_NUMBER[own]]
