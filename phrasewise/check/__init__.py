"""`phrasewise check`: a suite of made-up sentences that shows how any model behaves.

`words` fills the frames of `suite`, and `scoring` runs them. It imports only `phrasewise_core` and the loader.
"""
