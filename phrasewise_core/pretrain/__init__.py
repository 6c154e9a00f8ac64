"""Learning phrases, vectors and lexicons from large corpora, and finding them by name.

May import `nn`, `resources` and what lies below them.
"""
