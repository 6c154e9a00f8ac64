"""Binary trees, and the parser that makes them from text. Imports no other folder of PESN."""
