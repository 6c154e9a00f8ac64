"""Ways to cut a text into units, and to rank the cuts. Imports no other folder of JSC."""
