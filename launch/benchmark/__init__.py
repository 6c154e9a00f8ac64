"""phrasewise beside its peers, on the same work. Run `python -m launch.benchmark --help`."""
