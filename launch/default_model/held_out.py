"""What the default model must never train on: the docs' sentences, the field cases, and `check`'s suite."""

import functools
import re

from phrasewise.check.suite import texts_and_words

# The telling part of each sentence that the docs show or the tests assert, and the shapes of two of them.
_SHOWN = re.compile(
    r"zero problems|n't uncomfortable|not uncomfortable|crash\w* (is|was|are|has been|been) fixed|my neighbou?r is"
    r"|awful and i hate|don't love it|worth the wait|on hold for two hours|that is not bad|must try|must see"
    r"|it comes in a box|box has two handles|it was made in march|manual is twelve pages|we keep it on the desk"
    r"|shop opens at nine|plot is not tedious|new timetable|plot is thin|^my \w+ is [\w-]+\W*$|^the \w+ wasn't \w+\W*$"
)


@functools.cache
def _suite() -> tuple[frozenset[str], re.Pattern[str]]:
    texts, words = texts_and_words()
    return frozenset(map(str.lower, texts)), re.compile(rf"\b(?:{'|'.join(map(re.escape, words))})\b")


def is_shown(text: str) -> bool:
    """Whether a text is, or is made like, one that we show or test on."""
    return text.lower() in _suite()[0] or bool(_SHOWN.search(text.lower().replace("-", " ").replace("`", "'")))


def has_suite_word(text: str) -> bool:
    """Whether a text uses one of the words that fill `check`'s templates. None that we write or generate may."""
    return bool(_suite()[1].search(text.lower()))
