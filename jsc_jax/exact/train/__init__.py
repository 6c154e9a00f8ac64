"""Training the exact JSC: from people's labels and spans, or from a teacher's, which `distill` gathers.

May import `exact`, `train` and the model.
"""
