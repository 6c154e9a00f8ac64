"""The paper's equations, written plainly for one node or one tree. May import `priors` and `syntax`."""
