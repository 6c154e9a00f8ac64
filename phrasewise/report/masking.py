"""Hiding e-mail addresses, and phone, card and account numbers, on a page that is made to be passed round."""

import re

_MASK = "•"
_ADDRESS = re.compile(
    r"(?<![\w.+%'-])[\w.+%'-]++(?:@| @ |\s?[(\[]at[)\]]\s?)[\w-]++(?:(?:\.|\s?[(\[]dot[)\]]\s?)[\w-]++)++",
    re.IGNORECASE,
)
_HINT = re.compile(r"@ ?[\w-]++(?:\.\w| ?.dot)|at[)\]]")
# Dates and spans of years come first, to be passed over. Any other run of seven digits or more is hidden.
_NUMBER = re.compile(
    r"""(?P<date> (?: (?:19|20)\d\d ([-./]) [01]?\d \2 [0-3]?\d | [0-3]?\d ([-./]) [0-3]?\d \3 (?:19|20)\d\d
                    | (?:19|20)\d\d [-–/] (?:19|20)\d\d ) (?![-–./]?\d) )
      | [+(]{0,2} \d (?: [\s().\-‐-―/]{0,3}+ \d ){6,}+""",
    re.VERBOSE,
)


def without_addresses(text: str) -> str:
    """`masked` for e-mail addresses alone. It is quick on a text that has none."""
    if ("@" in text or "at]" in text or "at)" in text) and _HINT.search(text):
        return _ADDRESS.sub(lambda match: _MASK * len(match[0]), text)
    return text


def masked(text: str) -> str:
    """The text with a dot for each character of what is hidden, so that offsets into it still hold."""
    text = without_addresses(text)
    return _NUMBER.sub(lambda match: match["date"] or _MASK * len(match[0]), text)
