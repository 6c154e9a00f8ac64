"""Finding the rows that get no answer, and why."""

import re
import string
import unicodedata
from collections.abc import Sequence

from phrasewise_core.limits import MAX_TEXT_CHARACTERS
from phrasewise_core.predict.language import is_foreign
from phrasewise_core.text.english import NO_ANSWER_FILLERS, NO_ANSWERS

_LONGEST_NO_ANSWER = 64
_MARKUP = re.compile(r"</?(?:p|br|div|span|b|i|em|strong)\b[^<>]*>|&nbsp;", re.IGNORECASE)
_MARKS = (string.punctuation + string.whitespace + "’‘“”–—").encode()
# One mark, perhaps repeated, to fill a required field. Several kinds of mark may be a face, such as -_-.
_PLACEHOLDER = re.compile(r"([-–—._?/\\*,~])(?:\s*\1)*")
# What databases and spreadsheets export for a cell without a value.
_MISSING = re.compile(r"\\N|[(<\[]empty[)>\]]|#(?:VALUE!|REF!|NAME\?|DIV/0!|NUM!|ERROR!)", re.IGNORECASE)
_ANY_PHRASE = "|".join(sorted(NO_ANSWERS | NO_ANSWER_FILLERS))
_MADE_OF_PHRASES = re.compile(f"(?:{_ANY_PHRASE}){{1,6}}".encode())
# Fillers alone, such as "thanks", say something. So does a "no" that is repeated.
_STILL_AN_ANSWER = re.compile(f"(?:{'|'.join(sorted(NO_ANSWER_FILLERS))})+|(?:no){{2,}}".encode())


def _lacks_content(text: str) -> str | None:
    """`blank` or `no_answer`, if a short text is one of those."""
    if "<" in text or "&" in text:
        text = _MARKUP.sub("", text)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text)
    if not text.isprintable():
        text = "".join(each for each in text if unicodedata.category(each) not in ("Cc", "Cf", "Zs", "Zl", "Zp"))
    if not (text := text.strip()):
        return "blank"
    if _MISSING.fullmatch(text):
        return "no_answer"
    # Deleting bytes is quick. It may break another character, but that leaves a byte which no phrase has.
    if not (letters := text.encode("utf-8", "backslashreplace").lower().translate(None, _MARKS)):
        return "no_answer" if _PLACEHOLDER.fullmatch(text) else None
    return "no_answer" if _MADE_OF_PHRASES.fullmatch(letters) and not _STILL_AN_ANSWER.fullmatch(letters) else None


def find_reasons(texts: Sequence[str], language: str | None) -> dict[int, str]:
    """The reason for each text that is not to be scored, by its row.

    Args:
      texts: The texts.
      language: The model's. Only `en` makes any text `not_english`.
    """
    reasons = {}
    for row, text in enumerate(texts):
        bare = text.strip()
        if len(bare) <= _LONGEST_NO_ANSWER and (reason := _lacks_content(bare)):
            reasons[row] = reason
        elif len(text) > MAX_TEXT_CHARACTERS:
            reasons[row] = "too_long"
        elif language == "en" and is_foreign(bare):
            reasons[row] = "not_english"
    return reasons
