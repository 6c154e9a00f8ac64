"""The numbers that describe a unit or a cut. May import `segment`."""
