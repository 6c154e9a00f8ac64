"""Any model's key phrases, the user's corrections, and predictions in a terminal, a page or a spreadsheet.

May import `resources` and what lies below it.
"""
