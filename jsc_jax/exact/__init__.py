"""JSC over every segmentation: one network scores all units, and sums over all cuts replace the beam and the vote.

Texts become `words`, an encoder reads them, and `network` scores the lattice. May import `segment`.
"""
