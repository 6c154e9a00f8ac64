"""Fitting and scoring a JSC. May import every other folder, and the model."""
