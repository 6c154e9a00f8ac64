"""Finding what texts complain about or praise: `words` → `glossary` → `mentions` → `ranking`.

Only general English is built in. What a trade's customers talk about is learned from the file at hand.
"""
