"""What a name given as a path stands for: one local file, several, or an address that we cannot use."""

import os
import re

from phrasewise_core.errors import UserError

# `Path` folds the two slashes of gs://bucket into one, which in text would also match `pmi:/corpus`.
_ADDRESS_AS_TEXT = re.compile(r"([a-z][a-z0-9]+)://", re.IGNORECASE)
_ADDRESS_AS_PATH = re.compile(r"^([a-z][a-z0-9]+):[/\\]", re.IGNORECASE)


def require_local(path: str | os.PathLike[str], place: str = "") -> None:
    """Refuses an address such as `gs://bucket/run`, which would otherwise become a local folder named `gs:`.

    Args:
      path: A path, or a name with paths inside it, such as `a.csv+b.csv` or `pmi:corpus.txt`.
      place: The flag or config key that gave it, for the message.
    """
    if address := (_ADDRESS_AS_TEXT if isinstance(path, str) else _ADDRESS_AS_PATH).search(os.fspath(path)):
        raise UserError(
            f"{f'{place}=' if place else ''}{path}: {address[1]}:// addresses are not supported. "
            "Give a local path: copy the files, or mount the store as a folder."
        )


def joined_names(name: str) -> list[str]:
    """The parts of `a.csv+b.csv`. A file whose own name holds a `+` is one part."""
    # Unlike `Path.exists`, this does not raise where the whole list is longer than a file's name may be.
    return [name] if os.path.exists(name) else name.split("+")
