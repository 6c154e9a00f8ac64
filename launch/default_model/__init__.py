"""The recipe of the default model: its texts, its teacher and its student."""
