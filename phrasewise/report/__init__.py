"""`phrasewise report`: what a file of texts says, as a page, a workbook or JSON.

`build` reads a table into `rows` and scores it. `topics`, `shares`, `dates` and `findings` analyse that for `summary`,
which `writers` saves. It imports only `phrasewise_core` and the loader. `phrasewise.report` names `build.report`.
"""
