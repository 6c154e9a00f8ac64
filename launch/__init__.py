"""Scripts that run from a checkout: the benchmark, the bundled models' build, and launchers."""
