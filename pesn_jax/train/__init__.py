"""Fitting and scoring a PESN. May import every other folder, and the model."""
