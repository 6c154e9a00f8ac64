"""Lets `python -m pesn_jax` stand for the command."""

import sys

from pesn_jax.cli import main

if __name__ == "__main__":
    sys.exit(main())
