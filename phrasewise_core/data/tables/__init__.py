"""The one reader of users' tables. `reader` finds the format, then `separators`, `header` and `columns` the layout.

Each follows one order: what the user states, then what the file leaves no doubt about, else an error that names
the cause and the flag. May import `text` and `io`.
"""

from phrasewise_core.data.tables.columns import Layout
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.reader import Table, open_table, report_skipped

__all__ = ["Layout", "Table", "TableOptions", "open_table", "report_skipped"]
