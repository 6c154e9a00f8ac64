"""The error for mistakes that the user can mend."""

import contextlib
import re
import shlex
from collections.abc import Iterator

# A flag, or one that is given several times, with any values as a shell would take them.
_FLAGS = re.compile(r"""(?<!\S)--([a-z_]+)(?:(?: --\1)?=(?:(?:'[^']*'|"'")+|\S*[^\s.,]))*""")


class UserError(ValueError):
    """Bad input or settings. The message names the place, the cause and the remedy."""

    with_flags = ""  # The message for a command line, if `flags_as_keywords` has respelled it.


@contextlib.contextmanager
def flags_as_keywords() -> Iterator[None]:
    """Respells the errors of a function for a caller in Python: `--text_column=Q1` becomes `text_column='Q1'`."""

    def keyword(flags: re.Match[str]) -> str:
        try:
            values = [word.partition("=")[2] for word in shlex.split(flags[0]) if "=" in word]
        except ValueError:  # The value is the user's own, with a stray quote.
            return flags[0].removeprefix("--")
        return f"{flags[1]}={values if values[1:] else values[0]!r}" if values else f"`{flags[1]}`"

    try:
        yield
    except UserError as error:
        error.with_flags, error.args = error.with_flags or str(error), (_FLAGS.sub(keyword, str(error)),)
        raise
