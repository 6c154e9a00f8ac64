"""Training the exact JSC: from people's labels and spans, from a teacher, or from a user's few rows."""
