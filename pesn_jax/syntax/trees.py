"""Binary trees over words, and their bracketed form."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from phrasewise_core.data.datasets import escape_word, unescape_word
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, display_name, read_lines
from phrasewise_core.limits import MAX_TEXT_CHARACTERS, MAX_TREE_DEPTH, MAX_TREE_WORDS

UNLABELLED = -1

# Only ASCII white space parts words: three of the treebank's hold a no-break space.
_PIECE = re.compile(r"[()]|[^ \t\r\n()]+")
_NUMBER = re.compile(r"[-+]?[\d.]+")
_DIGITS = {str(digit): digit for digit in range(5)}


@dataclasses.dataclass(frozen=True)
class Tree:
    """Nodes in preorder, each with the words that it spans and a label from 0 to 4, or -1 for none.

    `words` are readable, and `spelled` has them as a treebank writes them.
    """

    words: tuple[str, ...]
    spelled: tuple[str, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    labels: tuple[int, ...]

    @classmethod
    def from_spans(
        cls, words: Sequence[str], spans: Mapping[tuple[int, int], int], spelled: Sequence[str] = ()
    ) -> "Tree":
        order = sorted(spans, key=lambda span: (span[0], -span[1]))
        starts, ends = zip(*order, strict=True)
        return cls(
            tuple(words), tuple(spelled or map(escape_word, words)), starts, ends, tuple(map(spans.__getitem__, order))
        )

    @classmethod
    def parse(cls, brackets: str) -> "Tree":
        """Reads one bracketed tree, such as `(3 (2 a) (4 gem))`."""
        trees = [tree for _, tree in parse_trees(enumerate(brackets.split("\n"), 1), "The tree")]
        if len(trees) != 1:
            raise UserError(f"Expected one tree, found {len(trees)}. Pass each tree as a string of its own.")
        return trees[0]

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def parents(self) -> list[int | None]:
        found: list[int | None] = []
        path: list[int] = []
        for node, start in enumerate(self.starts):
            while path and self.ends[path[-1]] <= start:
                path.pop()
            found.append(path[-1] if path else None)
            path.append(node)
        return found

    def __str__(self) -> str:
        """The tree on one line, with `X` for a missing label."""
        pieces, open_ends = [], []
        for start, end, label in zip(self.starts, self.ends, self.labels, strict=True):
            pieces.append(f"({'X' if label == UNLABELLED else label}")
            open_ends.append(end)
            if end - start == 1:
                pieces.append(self.spelled[start])
                while open_ends and open_ends[-1] == end:
                    pieces[-1] += ")"
                    open_ends.pop()
        return " ".join(pieces)


@dataclasses.dataclass(slots=True)
class _OpenNode:
    start: int
    label: int | None = None
    has_word: bool = False
    child_starts: list[int] = dataclasses.field(default_factory=list)


class _Malformed(Exception):
    pass


class _Reader:
    """Takes a tree piece by piece, without recursion.

    A node with more than two children branches to the right. A chain of single children becomes
    one node, with the outermost sentiment label.
    """

    def __init__(self) -> None:
        self.open: list[_OpenNode] = []
        self._words: list[str] = []
        self._spans: dict[tuple[int, int], int] = {}

    def take(self, piece: str) -> Tree | None:
        if piece == "(":
            self._begin()
        elif not self.open:
            raise _Malformed(f"{piece[:30]!r} stands outside any tree. Trees look like (3 (2 a) (4 gem))")
        elif piece == ")":
            return self._close()
        elif (node := self.open[-1]).label is None:
            node.label = _DIGITS.get(piece, UNLABELLED)
            if node.label == UNLABELLED and _NUMBER.fullmatch(piece):
                raise _Malformed(f"the label {piece[:30]} is out of range. Use 0 (very negative) to 4 (very positive)")
        elif node.has_word or node.child_starts:
            raise _Malformed(f"the word {piece[:30]!r} has no brackets of its own. Write each word as (LABEL word)")
        elif len(self._words) == MAX_TREE_WORDS:
            raise _Malformed(f"the tree is over the limit of {MAX_TREE_WORDS} words. Split it into sentences")
        else:
            node.has_word = True
            self._words.append(piece)
        return None

    def _begin(self) -> None:
        if self.open:
            parent = self.open[-1]
            if parent.has_word:
                raise _Malformed(f"the bracket of {self._words[-1][:30]!r} is not closed. Add the missing )")
            if len(self.open) == MAX_TREE_DEPTH:
                raise _Malformed(
                    f"the tree is over the limit of {MAX_TREE_DEPTH:,} levels. Remove chains of single children"
                )
            parent.label = UNLABELLED if parent.label is None else parent.label
            parent.child_starts.append(len(self._words))
        self.open.append(_OpenNode(len(self._words)))

    def _close(self) -> Tree | None:
        node, end = self.open.pop(), len(self._words)
        if node.start == end or node.label is None:
            raise _Malformed("a bracket holds no word. Write each word as (LABEL word)")
        for start in node.child_starts[1:-1]:
            self._spans[start, end] = UNLABELLED
        if node.label != UNLABELLED or (node.start, end) not in self._spans:
            self._spans[node.start, end] = node.label
        if self.open:
            return None
        spelled, spans, self._words, self._spans = self._words, self._spans, [], {}
        if sum(map(len, spelled)) > MAX_TEXT_CHARACTERS:
            raise _Malformed(f"the tree's words are over the limit of {MAX_TEXT_CHARACTERS:,} characters. Split it")
        return Tree.from_spans(unescape_word(" ".join(spelled)).split(" "), spans, spelled)


def parse_trees(lines: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, Tree]]:
    """Yields each tree with the line on which it starts."""
    reader, first_line, ran_into_next = _Reader(), 0, False
    unclosed = "a bracket of this tree is never closed. Add the missing )."
    for number, line in lines:
        ran_into_next = bool(reader.open) and (ran_into_next or line.startswith("("))
        try:
            for piece in _PIECE.findall(line):
                if not reader.open:
                    first_line = number
                if tree := reader.take(piece):
                    yield first_line, tree
        except _Malformed as error:
            raise UserError(
                f"{name}, line {first_line}: {unclosed}" if ran_into_next else f"{name}, line {number}: {error}."
            ) from None
    if reader.open:
        raise UserError(f"{name}, line {first_line}: {unclosed}")


def read_trees(path: PathLike, encoding: str = "") -> list[Tree]:
    """Reads a file of bracketed trees, one a line or indented over several."""
    return [tree for _, tree in parse_trees(read_lines(path, encoding), display_name(path))]
