"""Where the command starts, also as `python -m pesn_jax`."""

import sys


def main() -> int:
    """Runs the process's command line, and returns its exit status."""
    try:
        from pesn_jax import cli
    except KeyboardInterrupt:  # From here on, the program itself answers Ctrl-C.
        return 130
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
