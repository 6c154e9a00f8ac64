"""Tokens, label names, and texts as arrays of word numbers. May import `io`."""
