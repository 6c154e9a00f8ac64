"""Training runs and sweeps: configs, workdirs, metrics and tables of results.

May import every folder but `cli`.
"""
