"""What a model knows before it sees a label: lexicons and vectors, and their files.

May import `data`, `text` and `io`.
"""
