"""A report's three formats: the `page`, the workbook's `sheets`, and JSON `records`. Each reads only a `Summary`."""
