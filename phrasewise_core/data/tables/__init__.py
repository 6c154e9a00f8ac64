"""The one reader of users' tables. A library parses the file, `header` finds the header and `columns` the texts.

Each follows one order: what the user states, then what the table leaves no doubt about, else an error that names
the cause and the flag. May import `text` and `io`.
"""

from phrasewise_core.data.tables.cells import Record
from phrasewise_core.data.tables.columns import Layout
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.reader import Source, Table, Text, open_table, read_records, report_skipped
from phrasewise_core.data.tables.sheets import Sheet

__all__ = [
    "Layout",
    "Record",
    "Sheet",
    "Source",
    "Table",
    "TableOptions",
    "Text",
    "open_table",
    "read_records",
    "report_skipped",
]
