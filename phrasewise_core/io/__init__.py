"""Files, the terminal, signals and the folder format of models. Imports no other folder."""
