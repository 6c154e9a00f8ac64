"""Lets `python -m phrasewise` stand for the command."""

import sys

from phrasewise.cli import main

if __name__ == "__main__":
    sys.exit(main())
