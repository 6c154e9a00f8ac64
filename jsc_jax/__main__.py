"""Lets `python -m jsc_jax` stand for the command."""

import sys

from jsc_jax.cli import main

if __name__ == "__main__":
    sys.exit(main())
