"""Layers and device handling that both papers' networks use. May import `text` and `io`."""
