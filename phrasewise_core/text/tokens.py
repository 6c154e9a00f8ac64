"""The tokeniser: tweets or treebank style, with offsets into the original text."""

import html
import itertools
import re
import unicodedata
from typing import Literal, NamedTuple

import regex

from phrasewise_core.text.english import ABBREVIATION, CLITIC, EMOTICON

Style = Literal["tweet", "treebank"]

HANDLE, LINK = "@user", "http://url"

_ESCAPE = regex.compile(
    r"&(?:amp;)*(?:amp|lt|gt|quot|apos|nbsp|[lr][sd]quo|hellip|[mn]dash|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"
    r"|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u(?![dD][89a-fA-F])[0-9a-fA-F]{4}"
    r'|\\"+'
)
_PLAIN_QUOTES = str.maketrans("’‘ʼ´“”„", "''''\"\"\"")
_END = r"(?![\p{L}\p{N}])"
# A backtick that stands for an apostrophe: in don`t, in :`( and in a clitic on its own. Any other opens a quotation.
_BACKTICK = regex.compile(rf"(?<=[\p{{L}}\p{{N}}\p{{M}}:;=])`(?!`)|^`(?=(?i:{CLITIC}|em){_END})")
_LETTER = r"[\p{L}\p{N}_][\p{L}\p{N}\p{M}_]*+"
LINK_PATTERN = r"(?i:https?://|www\.)\S*[^\s.,;:!?'\")\]]"
_TOKEN = regex.compile(
    rf"""
    {LINK_PATTERN} | {EMOTICON}
  | [0-9\#*]\ufe0f?\u20e3
  | (?<![\p{{L}}\p{{N}}])[@\#]{_LETTER}
  | \d++(?:[.,:/]\d++)++(?:{_LETTER})?(?:-{_LETTER})*
  | (?:\p{{L}}\.){{2,12}}{_END} | (?i:{ABBREVIATION})\.(?!\.)
  | ^'(?i:{CLITIC}|em){_END}
  | {_LETTER}(?:(?:['-]|(?<=\p{{Lu}})&(?=\p{{Lu}})){_LETTER})*
  | [.!?…]+ | -{{2,}} | `` | ''
  | (?![\s\p{{Cc}}\p{{Cf}}])(?:\p{{RI}}\p{{RI}}|\S)
    (?:[\p{{M}}\p{{Emoji_Modifier}}\U000e0020-\U000e007f]|\u200d\p{{Extended_Pictographic}})*
    """,
    regex.VERBOSE,
)
_PICTURE = regex.compile(rf"{EMOTICON} | (?![©®™])\p{{Extended_Pictographic}}.*", regex.VERBOSE)
_IS_LINK = regex.compile(LINK_PATTERN)
_CLITIC = regex.compile(rf"(?i)(?<=.)(?:n't|'(?:{CLITIC}))$|(?<=^can)not$|(?<=^(?:gon|wan))na$")
_STRETCH = re.compile(r"(\D)\1{3,}")
_DECORATION = regex.compile(r"(?<=.)[\ufe0e\ufe0f\p{Emoji_Modifier}]")
_FUSED = ("cannot", "gonna", "wanna")  # The only plain words that hold a clitic.
_SAME_WORD = {"``": '"', "''": '"', "`": "'", "—": "--", "–": "--"}
_LONGEST_COMPOSED = 200  # Composing takes time that grows with the square of a run of accents.
_SENTENCE_END = regex.compile(r"[.!?…]+")
_CLOSERS = frozenset(['"', "''", "'", ")", "]"])


class Token(NamedTuple):
    """One token. `text` has escapes decoded and quotes made plain; `start` and `end` point into the original."""

    text: str
    start: int
    end: int


def _decode(escape: str) -> str:
    if escape.startswith("&"):
        return html.unescape(regex.sub("(?:amp;)+(?=.)", "", escape))
    if escape.startswith("\\u"):
        return bytes.fromhex(escape.replace("\\u", "")).decode("utf-16-be")
    return '"'


def _unescape(chunk: str) -> tuple[str, list[int]]:
    """The decoded chunk, and the original offset of each of its characters and of its end."""
    parts: list[str] = []
    offsets: list[int] = []
    position = 0
    for match in _ESCAPE.finditer(chunk):
        parts += [chunk[position : match.start()], _decode(match[0])[:1] or " "]
        offsets += range(position, match.start() + 1)
        position = match.end()
    return "".join(parts) + chunk[position:], [*offsets, *range(position, len(chunk) + 1)]


def cut_chunk(chunk: str, style: Style) -> list[tuple[str, int, int]]:
    """The tokens of a run of characters without white space, with their offsets in it."""
    decoded, offsets = _unescape(chunk) if "&" in chunk or "\\" in chunk else (chunk, range(len(chunk) + 1))
    if not decoded.isascii():
        decoded = decoded.translate(_PLAIN_QUOTES)
    if "`" in decoded:
        decoded = _BACKTICK.sub("'", decoded)
    tokens = []
    # By default each search hands Python's lock to another thread, and then waits to have it back.
    for match in _TOKEN.finditer(decoded, concurrent=False):
        word, (start, end) = match[0], match.span()
        if style == "treebank" and ("'" in word or word.lower() in _FUSED):
            clitic = _CLITIC.search(word, concurrent=False)
            if clitic and not _IS_LINK.match(word, concurrent=False):
                middle = start + clitic.start()
                tokens.append((decoded[start:middle], offsets[start], offsets[middle]))
                word, start = decoded[middle:end], middle
        tokens.append((word, offsets[start], offsets[end]))
    return tokens


def chunk_words(chunk: str, style: Style) -> list[str]:
    """The tokens of a run of characters without white space. They never depend on context, so they can be cached."""
    if chunk.isascii() and chunk.isalpha() and (style == "tweet" or chunk.lower() not in _FUSED):
        return [chunk]
    if style == "tweet" and "&" not in chunk and "\\" not in chunk and "`" not in chunk:
        return _TOKEN.findall(chunk if chunk.isascii() else chunk.translate(_PLAIN_QUOTES), concurrent=False)
    return [word for word, _, _ in cut_chunk(chunk, style)]


def tokenise(text: str, style: Style = "tweet") -> list[Token]:
    """Cuts a text into words, punctuation, emoticons, handles and links, in time that grows with its length.

    Args:
      text: Any text.
      style: `tweet` keeps `don't` whole. `treebank` parts clitics, as in `do`, `n't`.

    Returns:
      The tokens in order. They never overlap and hold no white space.
    """
    tokens, stop = [], 0
    for chunk in text.split():
        first = text.index(chunk, stop)
        stop = first + len(chunk)
        if chunk in (",", ".") or (chunk.isascii() and chunk.isalpha() and chunk.lower() not in _FUSED):
            tokens.append(Token(chunk, first, stop))
        else:
            tokens += [Token(word, first + start, first + end) for word, start, end in cut_chunk(chunk, style)]
    return tokens


def normalise(word: str) -> str:
    """The form under which a token is looked up.

    It is in lower case, every handle is `@user` and every link `http://url`, and a letter repeats at most three times.
    """
    if not word.isascii():
        word = _DECORATION.sub("", word, concurrent=False).replace("…", "...")
        if len(word) <= _LONGEST_COMPOSED:
            word = unicodedata.normalize("NFC", word)
    if not word.isalpha():
        if word.startswith("@") and len(word) > 1:
            return HANDLE
        if _IS_LINK.match(word, concurrent=False):
            return LINK
        word = _SAME_WORD.get(word, word)
    word = word.lower()
    return _STRETCH.sub(r"\1\1\1", word) if _STRETCH.search(word) else word  # Searching alone is far quicker.


def is_picture(token: str) -> bool:
    """Whether a token, as it was written, is an emoticon or an emoji."""
    return bool(_PICTURE.fullmatch(token, concurrent=False))


def phrase_words(phrase: str, style: Style) -> tuple[str, ...]:
    """Tokenises and normalises a lexicon's entry, so that it matches running text."""
    return tuple(normalise(word) for chunk in phrase.split() for word in chunk_words(chunk, style))


def split_sentences(text: str, tokens: list[Token]) -> list[list[Token]]:
    """Groups a text's tokens into sentences.

    A sentence ends at a blank line, and after final punctuation with its closing quotes or brackets.
    After dots of suspension or a closing quote, a word in lower case goes on with the sentence.
    """
    sentences = [tokens[:1]]
    ended = False
    for previous, token in itertools.pairwise(tokens):
        if not ended and previous.text[0] not in ".!?…" and token.start - previous.end < 2:  # Most words end nothing.
            sentences[-1].append(token)
            continue
        ended = bool(_SENTENCE_END.fullmatch(previous.text)) or (ended and previous.text in _CLOSERS)
        gap = text[previous.end : token.start]
        hesitant = previous.text in _CLOSERS or ".." in previous.text or "…" in previous.text
        opens = token.text[0].isupper() or (bool(gap) and not hesitant and token.text[0].isalnum())
        opens |= bool(gap) and token.text in ('"', "``", "(") and text[token.end : token.end + 1].isupper()
        if (ended and opens) or gap.count("\n") > 1:
            sentences.append([])
            ended = False
        sentences[-1].append(token)
    return sentences if tokens else []
