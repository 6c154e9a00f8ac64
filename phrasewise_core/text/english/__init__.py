"""All that the code knows of English. `words.toml` and `patterns.toml` hold it, and say what each entry is for."""

import tomllib
from pathlib import Path

_WORDS, _PATTERNS = (
    tomllib.loads(Path(__file__).with_name(name).read_text("utf-8")) for name in ("words.toml", "patterns.toml")
)


def _words(name: str) -> frozenset[str]:
    return frozenset(_WORDS[name].split())


NEGATORS = _words("negators")
NEAR_NEGATORS = _words("near_negators")
FILLERS = _words("fillers")
CONJUNCTIONS = _words("conjunctions")
LINKING_WORDS = _words("linking_words")
FUNCTION_WORDS = _words("function_words")
STOP_WORDS = FUNCTION_WORDS | _words("light_words")
ANAPHORS = _words("anaphors")
NO_ANSWERS = _words("no_answers")
NO_ANSWER_FILLERS = _words("no_answer_fillers")
SHORT_WORDS = _words("short_words")
CONTRACTED_STEMS: dict[str, str] = _WORDS["contracted_stems"]
SEEDS = dict.fromkeys(_WORDS["positive_seeds"].split(), 1) | dict.fromkeys(_WORDS["negative_seeds"].split(), -1)
FREQUENT_WORDS = Path(__file__).with_name("frequent_words.txt").read_text("utf-8").split()  # The commonest first.

EMOTICON: str = _PATTERNS["emoticon"]
HAPPY_EMOTICON: str = _PATTERNS["happy_emoticon"]
SAD_EMOTICON: str = _PATTERNS["sad_emoticon"]
ABBREVIATION: str = _PATTERNS["abbreviation"]
CLITIC: str = _PATTERNS["clitic"]
BARE_NEGATIVE: str = _PATTERNS["bare_negative"]


def is_negator(word: str) -> bool:
    """Whether a word in lower case, with a plain apostrophe, negates what follows it."""
    return word in NEGATORS or word.endswith("n't")
