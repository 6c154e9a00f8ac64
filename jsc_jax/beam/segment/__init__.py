"""Cutting a text into units: the lattice of its possible units, the beam search over it, and the ranker of cuts.

Imports no other folder of JSC.
"""
