"""Finding what texts complain about or praise, by meaning: `mentions` → `terms` → `grouping` → `ranking`.

The model says where the opinions are and what they are about. `vectors` says what the words mean.
"""
