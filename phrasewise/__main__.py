"""Where the command starts, also as `python -m phrasewise`."""

import sys


def main() -> int:
    """Runs the process's command line, and returns its exit status."""
    try:
        from phrasewise import cli
    except KeyboardInterrupt:  # From here on, the program itself answers Ctrl-C.
        return 130
    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
