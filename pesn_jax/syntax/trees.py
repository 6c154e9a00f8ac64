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
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*")
_DIGITS = {str(digit): digit for digit in range(5)}
# The Penn Treebank's tag for a trace, such as *T*-1, which stands for no word of the sentence.
_TRACE = "-NONE-"


@dataclasses.dataclass(frozen=True)
class Tree:
    """A sentence's binary tree. Its nodes are in preorder: a node, then its left part, then its right part.

    Attributes:
      words: The words as they read, such as `(`.
      spelled: The words as a treebank writes them, such as `-LRB-`.
      starts: Each node's first word. A node spans `words[start:end]`.
      ends: The word after each node's last.
      labels: Each node's sentiment from 0 (very negative) to 4 (very positive), or -1 for none.
    """

    words: tuple[str, ...]
    spelled: tuple[str, ...]
    starts: tuple[int, ...]
    ends: tuple[int, ...]
    labels: tuple[int, ...]

    @classmethod
    def unlabelled(cls, words: Sequence[str], starts: tuple[int, ...], ends: tuple[int, ...]) -> "Tree":
        """A tree without labels, from its readable words and the spans of its nodes in preorder."""
        words, text = tuple(words), "".join(words)
        spelled = words if escape_word(text) == text else tuple(map(escape_word, words))
        return cls(words, spelled, starts, ends, (UNLABELLED,) * len(starts))

    @classmethod
    def from_spans(
        cls, words: Sequence[str], spans: Mapping[tuple[int, int], int], spelled: Sequence[str] = ()
    ) -> "Tree":
        """A tree from the label of each node's `(start, end)`, given in any order."""
        order = sorted(spans, key=lambda span: (span[0], -span[1]))
        starts, ends = zip(*order, strict=True)
        return cls(
            tuple(words), tuple(spelled or map(escape_word, words)), starts, ends, tuple(map(spans.__getitem__, order))
        )

    @classmethod
    def parse(cls, brackets: str) -> "Tree":
        """Reads one bracketed tree, such as `(3 (2 a) (4 gem))`, in any form that `read_trees` takes."""
        trees = [tree for _, tree in parse_trees(enumerate(brackets.split("\n"), 1), "The tree")]
        if len(trees) != 1:
            raise UserError(f"Expected one tree, found {len(trees)}. Pass each tree as a string of its own.")
        return trees[0]

    @property
    def text(self) -> str:
        """The words, with a space between two of them."""
        return " ".join(self.words)

    def parents(self) -> list[int | None]:
        """The number of each node's parent, or None for the root."""
        parents: list[int | None] = []
        path: list[int] = []
        for node, start in enumerate(self.starts):
            while path and self.ends[path[-1]] <= start:
                path.pop()
            parents.append(path[-1] if path else None)
            path.append(node)
        return parents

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
    """A bracket that is not closed yet. `child_starts` lists only the children that hold a word."""

    start: int
    tag: str | None = None
    word: str | None = None
    has_children: bool = False
    child_starts: list[int] = dataclasses.field(default_factory=list)


class _Malformed(Exception):
    """A fault in a tree, to which `parse_trees` adds the file and the line."""


class _Reader:
    """Builds binary trees from a stream of brackets, labels and words, without recursion."""

    def __init__(self) -> None:
        self.open: list[_OpenNode] = []
        self._words: list[str] = []
        self._spans: dict[tuple[int, int], int] = {}

    def take(self, piece: str) -> Tree | None:
        """Reads the next bracket, label or word, and returns the tree if this completes one."""
        if piece == "(":
            self._begin()
        elif not self.open:
            raise _Malformed(f"{piece[:30]!r} stands outside any tree. Trees look like (3 (2 a) (4 gem))")
        elif piece == ")":
            return self._close()
        elif (node := self.open[-1]).word or node.has_children:
            raise _Malformed(f"the word {piece[:30]!r} has no brackets of its own. Write each word as (LABEL word)")
        elif node.tag is None:
            node.tag = piece
            if piece not in _DIGITS and _NUMBER.fullmatch(piece):
                raise _Malformed(f"the label {piece[:30]} is out of range. Use 0 (very negative) to 4 (very positive)")
        elif node.tag == _TRACE:
            node.word = piece
        elif len(self._words) == MAX_TREE_WORDS:
            raise _Malformed(f"the tree is over the limit of {MAX_TREE_WORDS} words. Split it into sentences")
        else:
            node.word = piece
            self._words.append(piece)
        return None

    def _begin(self) -> None:
        if self.open:
            parent = self.open[-1]
            if parent.word:
                raise _Malformed(f"the bracket of {parent.word[:30]!r} is not closed. Add the missing )")
            if len(self.open) == MAX_TREE_DEPTH:
                raise _Malformed(
                    f"the tree is over the limit of {MAX_TREE_DEPTH:,} levels. Remove chains of single children"
                )
            parent.has_children = True
        self.open.append(_OpenNode(len(self._words)))

    def _close(self) -> Tree | None:
        node, end = self.open.pop(), len(self._words)
        if not (node.word or node.has_children):
            raise _Malformed("a bracket holds no word. Write each word as (LABEL word)")
        for start in node.child_starts[1:-1]:
            self._spans[start, end] = UNLABELLED
        label = _DIGITS.get(node.tag or "", UNLABELLED)
        if node.start < end and (label != UNLABELLED or (node.start, end) not in self._spans):
            self._spans[node.start, end] = label
        if not self.open:
            return self._finish()
        if node.start < end:
            self.open[-1].child_starts.append(node.start)
        return None

    def _finish(self) -> Tree:
        spelled, spans, self._words, self._spans = self._words, self._spans, [], {}
        if not spelled:
            raise _Malformed(f"the tree has only {_TRACE} traces, and no word. Remove it")
        if sum(map(len, spelled)) > MAX_TEXT_CHARACTERS:
            raise _Malformed(f"the tree's words are over the limit of {MAX_TEXT_CHARACTERS:,} characters. Split it")
        return Tree.from_spans(unescape_word(" ".join(spelled)).split(" "), spans, spelled)


def as_trees(trees: Tree | str | Iterable[Tree | str]) -> Iterator[Tree]:
    """One tree or many, each a `Tree` or a bracketed string."""
    given = [trees] if isinstance(trees, Tree | str) else trees
    return (Tree.parse(tree) if isinstance(tree, str) else tree for tree in given)


def parse_trees(lines: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, Tree]]:
    """Reads bracketed trees from a stream, in the forms that `read_trees` describes.

    Args:
      lines: Each line, after its number.
      name: What an error calls the source.

    Yields:
      The number of the line on which a tree starts, and the tree.
    """
    reader, first_line, ran_into_next = _Reader(), 0, False
    unclosed = "a bracket of this tree is never closed. Add the missing )."
    for number, line in lines:
        ran_into_next = bool(reader.open) and (ran_into_next or line.startswith("("))
        try:
            # Some parsers leave the words ( and ) unescaped.
            escaped = line.replace("(-LRB- ()", "(-LRB- -LRB-)").replace("(-RRB- ))", "(-RRB- -RRB-)")
            for piece in _PIECE.findall(escaped):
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
    """Reads a file of bracketed trees: a sentiment treebank, or the output of a constituency parser.

    A tree may take one line or several. A digit from 0 to 4 is a sentiment label, and any other tag, or none, leaves
    its node unlabelled. Traces (`-NONE-`) are dropped. A node with more than two children branches to the right, and a
    chain of single children becomes one node with the outermost sentiment label.

    Args:
      path: The file.
      encoding: The file's encoding, if it is not UTF-8.

    Returns:
      The trees, in order.

    Raises:
      UserError: A tree is malformed or over a limit. The message names its line.
    """
    return [tree for _, tree in parse_trees(read_lines(path, encoding), display_name(path))]
