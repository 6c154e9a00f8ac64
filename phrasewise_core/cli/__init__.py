"""Flags, exit statuses and the commands that the programs share. May import every other folder."""
