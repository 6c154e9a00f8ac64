"""Users' tables and the public data sets: finding, fetching, reading and splitting them.

May import `text` and `io`.
"""
