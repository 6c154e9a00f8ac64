"""Flags, exit statuses and the commands that the programs share. May import every other folder.

These modules import NumPy and JAX only inside functions, so that `--help` and Ctrl-C answer at once.
"""
