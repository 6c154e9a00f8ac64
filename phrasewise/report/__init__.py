"""`phrasewise report`: what a file of texts says, as a page, a workbook or JSON.

`build` reads `sources` into `rows`; `topics`, `shares` and `dates` analyse them for `summary`; `writers` saves that.
It imports only `phrasewise_core` and the loader. `phrasewise.report` names the function `build.report`.
"""
