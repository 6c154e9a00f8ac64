"""Cutting a text into units: the lattice of its possible units, the searches over it, and the ranker of cuts.

Imports no other folder of JSC.
"""
