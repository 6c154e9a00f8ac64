"""What a user can state about a table."""

import dataclasses
from collections.abc import Sequence

from phrasewise_core.errors import UserError

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}
_FORMATS = ("auto", "text", "csv", "tsv", "json", "jsonl", "xlsx", "parquet")


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """What the user says of a file. Anything left out is found from the file itself.

    Attributes:
      text_column: The column of texts, or several, by name or by number from 1.
      label_column: The column of labels, in the same way.
      label_map: New names for labels, as in `0:negative,1:positive`.
      encoding: The encoding of a file that is not UTF-8 and has no byte-order mark.
      input_format: `auto`, `text` (one text a line), `csv`, `tsv`, `json`, `jsonl`, `xlsx` or `parquet`.
      separator: What stands between cells: one or more characters, or a name such as `tab`.
      sheet: A workbook's sheet, by name or by number from 1.
    """

    text_column: str | Sequence[str] = ""
    label_column: str = ""
    label_map: str = ""
    encoding: str = ""
    input_format: str = "auto"
    separator: str = ""
    sheet: str = ""

    @property
    def text_columns(self) -> list[str]:
        """`text_column` as a list, which is empty if none is stated."""
        stated = [self.text_column] if isinstance(self.text_column, str | int | None) else self.text_column
        return [str(column) for column in stated if column not in ("", None)]

    @property
    def columns(self) -> list[str]:
        """Every column that is stated."""
        return [*self.text_columns, *filter(None, [self.label_column])]

    @property
    def format(self) -> str:
        """The format that is stated or that a separator implies, if any."""
        return self.input_format if self.input_format != "auto" else "csv" * bool(self.separator)

    @property
    def flag(self) -> str:
        """The flag that states the format, for messages."""
        return f"--separator={self.separator}" if self.separator else f"--input_format={self.input_format}"

    @property
    def separator_characters(self) -> str:
        """The separator as it stands in the file, if it is stated."""
        return "\t" if self.input_format == "tsv" else _SPELLED.get(self.separator.lower(), self.separator)

    def check(self, labelled: bool) -> None:
        """Refuses options that contradict each other, so that none has to be ignored."""
        stated, separator = f"--input_format={self.input_format}", _SPELLED.get(self.separator.lower(), self.separator)
        if self.input_format not in _FORMATS:
            raise UserError(f"{stated} does not apply here, where a table is read. Choose from {', '.join(_FORMATS)}.")
        if set(separator) & set('"\r\n'):
            raise UserError("--separator cannot hold a quote or a line break. Give what stands between two cells.")
        if separator and self.input_format not in ("auto", "csv") and (self.input_format, separator) != ("tsv", "\t"):
            raise UserError(f"{stated} and --separator={self.separator} contradict each other. Leave one out.")
        if self.input_format == "text" and (labelled or self.label_column or set(self.text_columns) - {"1", "text"}):
            need = "labels" if labelled else "columns"
            raise UserError(f"{stated} means one text a line, with no {need}. Leave it out to read a table.")
        if labelled and len(self.text_columns) > 1:
            raise UserError("A label belongs to one text. Give --text_column once.")
