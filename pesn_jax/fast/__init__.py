"""The equal of `nn` for a packed batch of trees, written for speed. May import `nn` and what lies below it."""
