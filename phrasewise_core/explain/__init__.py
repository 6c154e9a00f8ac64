"""Showing any model's predictions: in a terminal, a page or a spreadsheet.

May import `resources` and what lies below it.
"""
